// Double precision in integer arithmetic, rounded as IEEE 754 says, for devices that have no fp64.
// Only linear leaves need it. A number is passed as its bits.

typedef struct {
    int fraction_bits;
    int bias;
} Format;

#define SINGLE_FORMAT ((Format){23, 127})
#define DOUBLE_FORMAT ((Format){52, 1023})
#define DOUBLE_SIGN 0x8000000000000000UL
#define DOUBLE_INFINITY 0x7ff0000000000000UL
#define DOUBLE_NAN 0x7ff8000000000000UL

// The magnitude `digits * 2^exponent`.
typedef struct {
    ulong digits;
    int exponent;
} Parts;

ulong infinity_of(Format format) {
    return (ulong)(2 * format.bias + 1) << format.fraction_bits;
}

// The parts of a finite magnitude, with the first digit in bit 62.
Parts parts_of(ulong magnitude, Format format) {
    const int field = max((int)(magnitude >> format.fraction_bits), 1);
    const ulong digits = magnitude - ((ulong)(field - 1) << format.fraction_bits);
    const int shift = (int)clz(digits) - 1;
    return (Parts){digits << shift, field - format.bias - format.fraction_bits - shift};
}

// The nearest magnitude. Bit 0 of the digits is set if any were lost below it.
ulong rounded(Parts parts, Format format) {
    if (parts.digits == 0) return 0;
    const int zeros = (int)clz(parts.digits);
    const ulong digits = parts.digits << zeros;
    const int field = parts.exponent - zeros + 63 + format.bias;
    const int dropped = 63 - format.fraction_bits + max(1 - field, 0);
    if (field > 2 * format.bias) return infinity_of(format);
    if (dropped > 64) return 0;
    const ulong kept = digits >> 1 >> (dropped - 1);
    const ulong rest = digits << (64 - dropped);
    const bool up = (rest | (kept & 1)) > DOUBLE_SIGN;
    return ((ulong)(max(field, 1) - 1) << format.fraction_bits) + kept + up;
}

ulong converted(ulong magnitude, Format from, Format to) {
    if (magnitude < infinity_of(from)) return rounded(parts_of(magnitude, from), to);
    return infinity_of(to) | (ulong)(magnitude > infinity_of(from)) << (to.fraction_bits - 1);
}

ulong double_of(uint bits) {
    return (ulong)(bits >> 31) << 63 | converted(bits & 0x7fffffffu, SINGLE_FORMAT, DOUBLE_FORMAT);
}

float single_of(ulong bits) {
    const uint magnitude = (uint)converted(bits & ~DOUBLE_SIGN, DOUBLE_FORMAT, SINGLE_FORMAT);
    return as_float((uint)(bits >> 63) << 31 | magnitude);
}

ulong double_product(ulong a, ulong b) {
    const ulong sign = (a ^ b) & DOUBLE_SIGN;
    const ulong large = max(a & ~DOUBLE_SIGN, b & ~DOUBLE_SIGN);
    const ulong small = min(a & ~DOUBLE_SIGN, b & ~DOUBLE_SIGN);
    if (large >= DOUBLE_INFINITY) return small == 0 ? DOUBLE_NAN : sign | large;
    const Parts x = parts_of(large, DOUBLE_FORMAT), y = parts_of(small, DOUBLE_FORMAT);
    const ulong digits = mul_hi(x.digits, y.digits) | (x.digits * y.digits != 0);
    return sign | rounded((Parts){digits, x.exponent + y.exponent + 64}, DOUBLE_FORMAT);
}

ulong double_sum(ulong a, ulong b) {
    const bool opposed = (a ^ b) >> 63, a_leads = a << 1 >= b << 1;
    const ulong leader = a_leads ? a : b;
    const ulong large = leader & ~DOUBLE_SIGN, small = (a_leads ? b : a) & ~DOUBLE_SIGN;
    if (opposed && large == small) return large < DOUBLE_INFINITY ? 0 : DOUBLE_NAN;
    if (large >= DOUBLE_INFINITY || small == 0) return leader;
    const Parts x = parts_of(large, DOUBLE_FORMAT), y = parts_of(small, DOUBLE_FORMAT);
    const int gap = min(x.exponent - y.exponent, 63);
    const ulong term = y.digits >> gap | (y.digits >> gap << gap != y.digits);
    const Parts sum = {opposed ? x.digits - term : x.digits + term, x.exponent};
    return (leader & DOUBLE_SIGN) | rounded(sum, DOUBLE_FORMAT);
}
