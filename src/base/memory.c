#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("stoatmq: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_alloc(size_t size)
{
    return or_abort(malloc(MAX(size, 1)));
}

void *memory_zalloc(size_t size)
{
    return or_abort(calloc(1, MAX(size, 1)));
}

void *memory_realloc(void *memory, size_t size)
{
    return or_abort(realloc(memory, MAX(size, 1)));
}

char *memory_strdup(const char *text)
{
    return or_abort(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(length < 0 ? NULL : text);
}
