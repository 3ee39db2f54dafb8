#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void random_fill(void *destination, size_t size)
{
    if (getentropy(destination, size) != 0) {
        perror("stoatmq: getentropy");
        abort();
    }
}

uint64_t random_u64(void)
{
    uint64_t value;
    random_fill(&value, sizeof value);
    return value;
}

void random_fill_name(char *destination, size_t size)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

    random_fill(destination, size);
    for (size_t i = 0; i < size; i++)
        destination[i] = alphabet[(uint8_t)destination[i] % 64];
}
