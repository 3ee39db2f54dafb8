/* Going through a user's permissions, to write each as JSON. */
#pragma once

#include "admin/listing.h"

/* Where they go: into the listing, if there is one, or else into the open array. */
struct permission_sink {
    bool is_for_topics;
    struct listing *listing;
    struct buffer *json;
};

void permission_sink_add(const struct permission_sink *sink, const struct user *user,
                         struct slice vhost);
/* In every virtual host. */
void permission_sink_add_all(const struct permission_sink *sink, const struct user *user,
                             const struct map *vhosts);
