#include "cluster/standing.h"

const char *node_state_name(enum node_state state)
{
    static const char *const names[] = {
        [NODE_ABSENT] = "absent",       [NODE_WAITING] = "waiting",
        [NODE_COPYING] = "copying",     [NODE_CATCHING_UP] = "catching_up",
        [NODE_FOLLOWING] = "following", [NODE_LEADING] = "leading",
    };
    return names[state];
}

void standings_put(struct buffer *out, const struct standings *standings)
{
    put_varint(out, standings->count);
    for (size_t i = 0; i < standings->count; i++) {
        const struct standing *standing = &standings->items[i];
        put_var_string(out, slice_of_text(standing->badge.name));
        put_varint(out, standing->badge.incarnation);
        put_varint(out, standing->state);
        put_varint(out, standing->lag_bytes);
    }
}

void standings_read(struct reader *fields, struct standings *standings)
{
    standings->count = 0;
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        struct standing standing;
        struct slice name = read_var_string(fields);
        bool has_name = badge_init(&standing.badge, name, read_varint(fields));
        uint64_t state = read_varint(fields);
        standing.state = state <= NODE_LEADING ? (enum node_state)state : NODE_WAITING;
        standing.lag_bytes = read_varint(fields);
        if (has_name && standings->count < COUNT_OF(standings->items))
            standings->items[standings->count++] = standing;
    }
}

const struct standing *standings_find(const struct standings *standings, const char *name)
{
    for (size_t i = 0; i < standings->count; i++)
        if (strcmp(standings->items[i].badge.name, name) == 0)
            return &standings->items[i];
    return NULL;
}
