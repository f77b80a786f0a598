// A program without a C library. It reads records of a function's number and eight arguments, and
// writes the four registers that each call returns. It also has the helpers that the code calls.

typedef unsigned long word;
typedef __SIZE_TYPE__ size_t;
extern void *functions[];

static long system_call(long number, long first, void *second, long third) {
    register long a0 __asm__("a0") = first, a2 __asm__("a2") = third, a7 __asm__("a7") = number;
    register void *a1 __asm__("a1") = second;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
    return a0;
}

#if __riscv_xlen == 64
#define EACH(op) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" op "d a\\n, 8 * \\n(s1)\n.endr\n"
#else
#define EACH(op) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" op "w a\\n, 4 * \\n(s1)\n.endr\n"
#endif

__attribute__((naked)) void _start(void) {
    __asm__("1: call next\n mv s1, a0\n mv t1, a1\n" EACH("l") "jalr t1\n" EACH("s")
            "call reply\n j 1b");
}

static struct { word registers[8], function; } record;
struct call { word *registers; void *function; };

struct call next(void) {
    if (system_call(63, 0, &record, sizeof record) != sizeof record) system_call(93, 0, 0, 0);
    return (struct call){record.registers, functions[record.function]};
}

void reply(void) { system_call(64, 1, record.registers, 4 * sizeof(word)); }

#define HELPERS(mode, S, U)                                                                  \
    U __mul##mode##3(U a, U b) {                                                             \
        U product = 0;                                                                       \
        for (; b; a <<= 1, b >>= 1) product += b & 1 ? a : 0;                                \
        return product;                                                                      \
    }                                                                                        \
    static U divide_##mode(U a, U b, int wants_rest) {                                       \
        U rest = 0;                                                                          \
        for (int i = 0; i < 8 * sizeof a; i++) {                                             \
            rest = rest << 1 | ((S)a < 0), a <<= 1;                                          \
            if (rest >= b) rest -= b, a |= 1;                                                \
        }                                                                                    \
        return wants_rest ? rest : a;                                                        \
    }                                                                                        \
    static U signed_##mode(U a, int is_negative) { return is_negative ? -a : a; }            \
    U __udiv##mode##3(U a, U b) { return divide_##mode(a, b, 0); }                           \
    U __umod##mode##3(U a, U b) { return divide_##mode(a, b, 1); }                           \
    S __div##mode##3(S a, S b) {                                                             \
        U size = divide_##mode(signed_##mode(a, a < 0), signed_##mode(b, b < 0), 0);         \
        return signed_##mode(size, (a ^ b) < 0);                                             \
    }                                                                                        \
    S __mod##mode##3(S a, S b) {                                                             \
        U size = divide_##mode(signed_##mode(a, a < 0), signed_##mode(b, b < 0), 1);         \
        return signed_##mode(size, a < 0);                                                   \
    }

HELPERS(di, long long, unsigned long long)
#if __riscv_xlen == 64
HELPERS(ti, __int128, unsigned __int128)
#else
HELPERS(si, int, unsigned)
#endif

void *memmove(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        size_t at = to < from ? i : size - 1 - i;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
    while (size) ((char *)to)[--size] = byte;
    return to;
}
