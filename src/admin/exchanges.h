/* Exchanges as JSON, and in paths. */
#pragma once

#include "admin/fields.h"
#include "admin/walk.h"
#include "broker/exchange.h"

/* Of a virtual host, without the default one. */
walk_level walk_exchanges;

/* The default exchange has no name, which a path can't say. */
static inline struct slice exchange_name_in_path(struct slice segment)
{
    return slice_equals(segment, SLICE("amq.default")) ? SLICE("") : segment;
}

/* Reads all but its name. `declaration->is_durable` is the fallback. The arguments go into `table`.
 */
void exchange_read(struct fields *fields, struct exchange_declaration *declaration,
                   struct buffer *table);
/* The members that exchange_read reads. */
void exchange_put_declaration(struct buffer *json, const struct exchange *exchange);
