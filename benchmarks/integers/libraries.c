// Integer code that others wrote: xxHash, and stb's image codecs and sprintf. `entry` draws a
// picture from its argument, writes it in four formats, reads each back, and hashes all it sees.

typedef __SIZE_TYPE__ size_t;
void *memcpy(void *, const void *, size_t);

static _Alignas(16) char heap[1 << 24];
static size_t used;

static void *allocate(void *old, size_t old_size, size_t size) {
    void *block = heap + used;
    used += size + 15 & -16;
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

#define NDEBUG
#define STBI_MALLOC(size) allocate(0, 0, size)
#define STBI_REALLOC_SIZED allocate
#define STBI_FREE(block) (void)(block)
#define STBI_NO_STDIO
#define STBI_NO_HDR
#define STBI_NO_LINEAR
#define STBI_NO_THREAD_LOCALS
#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

#define STBIW_MALLOC STBI_MALLOC
#define STBIW_REALLOC_SIZED allocate
#define STBIW_FREE STBI_FREE
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#define STB_SPRINTF_NOFLOAT
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_sprintf.h>

#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <xxhash.h>

void *malloc(size_t size) { return allocate(0, 0, size); }
void free(void *block) {}

int memcmp(const void *a, const void *b, size_t size) {
    const unsigned char *x = a, *y = b;
    for (; size; size--, x++, y++)
        if (*x != *y) return *x - *y;
    return 0;
}

static unsigned char file[1 << 16], pixels[32 * 32 * 3];
static int length;

static void append(void *context, void *bytes, int size) {
    memcpy(file + length, bytes, size);
    length += size;
}

static unsigned long long read_back(unsigned long long hash) {
    int width, height, channels, size = length;
    unsigned char *picture = stbi_load_from_memory(file, size, &width, &height, &channels, 3);
    length = 0;
    hash = XXH64(file, size, hash) ^ XXH32(file, size, hash);
    return XXH3_64bits_withSeed(picture, width * height * 3, hash);
}

unsigned long entry(unsigned long seed) {
    int width = 1 + seed % 31, height = 1 + seed % 29;
    unsigned long long hash = seed;
    char text[128];
    used = 0;
    for (int i = 0; i < sizeof pixels; i++) pixels[i] = i % 7 ? i / 5 : XXH32(&i, sizeof i, seed);
    stbi_write_png_to_func(append, 0, width, height, 3, pixels, 0), hash = read_back(hash);
    stbi_write_bmp_to_func(append, 0, width, height, 3, pixels), hash = read_back(hash);
    stbi_write_tga_to_func(append, 0, width, height, 3, pixels), hash = read_back(hash);
    stbi_write_jpg_to_func(append, 0, width, height, 3, pixels, 80), hash = read_back(hash);
    int size = stbsp_snprintf(text, sizeof text, "%lld %'d %#llx %08o", hash, width, hash, height);
    XXH128_hash_t both = XXH3_128bits_withSeed(text, size, hash);
    return both.low64 ^ both.high64 >> 7 ^ XXH3_128bits(pixels, seed % 300).high64;
}
