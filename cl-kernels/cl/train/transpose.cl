// Copies dense rows into one column for each of their bytes.
//
// Grid: one thread for each row, by the 16-byte pieces of a row.

kernel void transpose(PageShape page, global const uint4 *restrict pieces, global uchar *restrict columns) {
    const uint row = get_global_id(0), piece = get_global_id(1);
    if (row >= page.rows) return;
    const uint4 own = pieces[(ulong)row * (page.stride / 4) + piece];
    const uint words[4] = {own.x, own.y, own.z, own.w};
#pragma unroll
    for (uint byte = 0; byte < 16; byte++) {
        columns[(ulong)(16 * piece + byte) * page.rows + row] = words[byte / 4] >> (byte % 4 * 8);
    }
}
