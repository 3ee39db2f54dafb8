/* Unpredictable bytes from the kernel. Each call is a system call, for at most 256 bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void random_fill(void *destination, size_t size);
uint64_t random_u64(void);
/* Fills `destination` with letters, digits, '-' and '_'. Adds no NUL. */
void random_fill_name(char *destination, size_t size);
