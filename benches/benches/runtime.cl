// As little work as a launch can do. One thread.

kernel void count(global uint* counter, int step) {
    *counter += step;
}
