/* Paints a picture, then writes and reads it as PNG and as JPEG. Arguments: its side, and the rounds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { CHANNELS = 3 };

struct file {
    unsigned char *bytes;
    int size, room;
};

static void append(void *context, void *bytes, int size) {
    struct file *file = context;
    if (file->size + size > file->room) {
        file->room = 2 * (file->size + size);
        file->bytes = realloc(file->bytes, file->room);
    }
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static uint32_t hash(const unsigned char *bytes, int size) {
    uint32_t value = 2166136261u;
    for (int i = 0; i < size; i++)
        value = (value ^ bytes[i]) * 16777619u;
    return value;
}

static void paint(unsigned char *pixels, int side, uint32_t noise) {
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            noise = noise * 1664525u + 1013904223u;
            *pixels++ = x * 255 / side + (noise >> 30);
            *pixels++ = (x * x + y * y) / side;
            *pixels++ = (x / 16 + y / 16) % 2 ? 200 : 40 + (noise >> 28);
        }
}

static void read_back(const char *format, struct file *file, const unsigned char *original) {
    int width, height, channels;
    unsigned char *pixels = stbi_load_from_memory(file->bytes, file->size, &width, &height, &channels, CHANNELS);
    if (!pixels) {
        printf("%s: %s\n", format, stbi_failure_reason());
        exit(1);
    }
    int size = width * height * CHANNELS;
    long error = 0;
    for (int i = 0; i < size; i++)
        error += abs(pixels[i] - original[i]);
    printf("%s: %dx%d, %d bytes %08x, pixels %08x, mean error %.4f\n", format, width, height, file->size,
           hash(file->bytes, file->size), hash(pixels, size), (double)error / size);
    stbi_image_free(pixels);
    file->size = 0;
}

int main(int argc, char **argv) {
    int side = argc > 1 ? atoi(argv[1]) : 67, rounds = argc > 2 ? atoi(argv[2]) : 2;
    unsigned char *pixels = malloc(side * side * CHANNELS);
    struct file file = {0};
    for (int round = 0; round < rounds; round++) {
        paint(pixels, side, round);
        stbi_write_png_to_func(append, &file, side, side, CHANNELS, pixels, side * CHANNELS);
        read_back("png", &file, pixels);
        /* Up to a quality of 90 the colours are subsampled. */
        stbi_write_jpg_to_func(append, &file, side, side, CHANNELS, pixels, round % 2 ? 95 : 80);
        read_back("jpeg", &file, pixels);
    }
    return 0;
}
