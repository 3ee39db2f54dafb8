/* What every fuzz target includes. A target states what it expects with `assert`. */
#pragma once

#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/reader.h"

void fuzz_admin(struct slice input);
void fuzz_amqp(struct slice input);
void fuzz_config(struct slice input);
void fuzz_http(struct slice input);
void fuzz_keycloak(struct slice input);
void fuzz_message(struct slice input);
void fuzz_stomp(struct slice input);
void fuzz_store(struct slice input);
void fuzz_text(struct slice input);

/* So that the same input always takes the same course. */
void fuzz_run(void (*target)(struct slice input), struct slice input);

struct fuzz_choice {
    char letter;
    void (*run)(struct slice input);
};

/* Gives the rest of `input` to the choice that its first byte names, if any. */
void fuzz_choose(const struct fuzz_choice *choices, size_t count, struct slice input);

/* Up to the next newline, or to the end. */
struct slice fuzz_read_line(struct reader *input);
/* With a NUL after it. The caller frees it. */
char *fuzz_text_of(struct slice bytes);
