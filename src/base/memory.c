#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_check(void *memory)
{
    if (!memory) {
        fputs("stoatmq: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_alloc(size_t size)
{
    return memory_check(malloc(MAX(size, 1)));
}

void *memory_zalloc(size_t size)
{
    return memory_check(calloc(1, MAX(size, 1)));
}

void *memory_realloc(void *memory, size_t size)
{
    return memory_check(realloc(memory, MAX(size, 1)));
}

char *memory_strdup(const char *text)
{
    return memory_check(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}
