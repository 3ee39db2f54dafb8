/* The TLS context of each port that has one. All zeros is an empty set. */
#pragma once

#include "base/deque.h"
#include "config/config.h"
#include "net/tls_context.h"

struct certificate {
    const char *setting; /* that turns it on */
    char *listener;      /* its name; empty for another kind of port */
    struct tls_context *context;
};

DEFINE_DEQUE(certificates, struct certificate);

/* Reads the files, so it may wait for a disk. Appends a line to `problems` for each port that
 * fails. */
void certificates_load(struct certificates *certificates, const struct config *config,
                       struct buffer *problems);
void certificates_unload(struct certificates *certificates);

/* NULL if that port has no TLS. */
struct tls_context *certificates_find(const struct certificates *certificates, const char *setting,
                                      const char *listener);
/* Swaps with `fresh` for the ports that both have. */
void certificates_renew(struct certificates *certificates, struct certificates *fresh,
                        const struct logger *logger);
