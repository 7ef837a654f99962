// A row's number among all rows, as core's `Numbering::of`. Each of `count` runs is its first row and number.

ulong number_of(global const ulong2* runs, uint count, uint row) {
    uint run = 0;
    for (uint end = count; end - run > 1;) {
        const uint middle = (run + end) / 2;
        if (runs[middle].x <= row) run = middle;
        else end = middle;
    }
    return runs[run].y + (row - runs[run].x);
}
