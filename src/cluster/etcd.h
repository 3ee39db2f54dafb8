/* A client of etcd's JSON gateway: one request at a time, with a login if one is set. After a
 * failure it moves on to the next URL. */
#pragma once

#include <jansson.h>

#include "config/cluster.h"
#include "config/web_address.h"
#include "http/client.h"

enum {
    ETCD_NOT_FOUND = -5 /* a value of `error.code`: the lease has expired */
};

/* Set the fields above the gap, and leave the rest zero. */
struct etcd {
    const struct cluster_config *config;
    const struct tls_context *tls; /* for URLs that are https */
    struct network *network;
    uint64_t timeout_ms;
    /* One of the two is NULL. After a failure, nobody knows whether the request took effect, or
     * still will. It may ask again. */
    void (*on_answer)(struct etcd *etcd, const json_t *answer, const struct error *failure);

    struct http_client http;
    size_t url_index;
    struct web_address address;
    struct buffer authorization; /* a header's line; empty until it has logged in */
    bool is_logging_in;
    const char *method; /* NULL unless a request is under way */
    struct buffer body;
};

/* `method` is a literal such as "kv/txn". Takes over `body`. */
void etcd_ask(struct etcd *etcd, const char *method, struct buffer *body);
/* Drops any request, without a call. */
void etcd_close(struct etcd *etcd);

static inline bool etcd_is_busy(const struct etcd *etcd)
{
    return etcd->method != NULL;
}

/* The gateway writes 64-bit numbers as strings, and leaves zeros out. */
uint64_t etcd_number_of(const json_t *object, const char *name);
void etcd_put_number(struct buffer *json, const char *name, uint64_t value);
/* Empty if it is absent, or no string. */
struct slice etcd_text_of(const json_t *object, const char *name);
