// What clang makes of ordinary C: calls, pointers, switches, bit fields, odd widths and floats.

#include <stdarg.h>
#define KEEP __attribute__((noinline))
typedef unsigned long long u64;

struct __attribute__((packed)) header { char tag; int size; long long stamp : 40; unsigned kind : 5; };
static const short table[] = {-300, 7, 12000, -1, 99, 5, -32768, 1};
static _Bool seen;

KEEP int choose(int x, signed char c, u64 d, const short *p) {
    switch (x) {
    case 0: return c;
    case 1: return d / (d % 1000 + 1);
    case 2: return p[c & 7];
    case 3: return (long long)d >> (c & 63);
    case 4: return __builtin_popcountll(d) + __builtin_clz((unsigned)d | 1);
    case 6: return __builtin_bswap64(d) >> 9;
    }
    int sum = 0;
    for (int i = 0; i < (x & 7); i++) sum += p[i] * c;
    return sum;
}

KEEP long long update(struct header *h, unsigned short step) {
    h->stamp += (long long)step << 20, h->kind ^= step, h->size /= step | 1;
    seen = !seen;
    return h->stamp * h->kind + h->size + seen;
}

KEEP u64 total(int count, ...) {
    va_list list;
    va_start(list, count);
    u64 sum = 0;
    while (count--) sum = sum * 31 + va_arg(list, u64);
    va_end(list);
    return sum;
}

KEEP unsigned odd_widths(u64 a, u64 b) {
    unsigned _BitInt(100) wide = (unsigned _BitInt(100))a * b + a;
    _BitInt(20) small = wide >> 70;
    long long sum;
    return __builtin_add_overflow((long long)a, (long long)b, &sum) ? small % 77 : wide >> (b & 63);
}

KEEP int blend(float a, double b, short n) {
    float x = a;
    for (short i = 0; i < (n & 3); i++) x = x < b ? x * 1.5f + i : __builtin_fminf(x, n);
    return __builtin_isinf(x) ? 0 : (short)x + (unsigned char)(b / 512);
}

unsigned long entry(unsigned long a, unsigned long b) {
    char buffer[40];
    u64 d = (u64)a << 31 ^ b;
    __builtin_memset(buffer, a, 20 + b % 20);
    struct header *h = (struct header *)(buffer + b % 3);
    seen = a & 1;
    u64 first = update(h, b), second = choose(a % 9, b, d, table);
    return total(4, first, second, (u64)odd_widths(d, a), (u64)blend(a % 999, b & 0xffff, a)) >> 5;
}
