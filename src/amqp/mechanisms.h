/* The SASL mechanisms: which a connection is offered, and what their responses say. */
#pragma once

#include "amqp/connection.h"

struct mechanism {
    const char *name;
    enum login_method method;
    /* NULL if the response says nothing. */
    bool (*parse)(struct slice response, struct credentials *credentials, struct error *error);
};

/* Their names, between spaces. */
void mechanisms_put_offer(struct buffer *out, const struct connection *connection);
/* NULL unless it is offered. */
const struct mechanism *mechanisms_find(const struct connection *connection, struct slice name,
                                        struct error *error);
