/* Allocation that cannot fail. Sizes that a peer chooses are limited before they get here, so
 * running out means that the machine is exhausted: the process ends, and the log recovers it. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* For a short function that every message goes through: all that it calls is inlined, however
 * much of its allowance the compiler has spent elsewhere. */
#define HOT_PATH __attribute__((hot, flatten))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For an allocation that was made elsewhere, and that nobody can be refused. */
__attribute__((returns_nonnull)) void *memory_check(void *memory);
__attribute__((returns_nonnull)) void *memory_alloc(size_t size);
__attribute__((returns_nonnull)) void *memory_zalloc(size_t size);
__attribute__((returns_nonnull)) void *memory_realloc(void *memory, size_t size);
__attribute__((returns_nonnull)) char *memory_strdup(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_format(const char *format, ...);
