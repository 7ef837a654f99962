//! The formulas as OpenCL C.
