//! The OpenCL C sources of clboost, embedded at build time.
