/* Settings that come one by one, each under its whole key: a.b=c is the map {a: {b: c}}. */
#pragma once

#include "base/map.h"
#include "config/draft.h"

/* One source of them. */
struct dotted_source {
    struct config_draft *draft;
    bool is_lenient; /* an unknown key is only a warning */
    struct map seen; /* the settings that it has given so far */
};

void dotted_apply(struct dotted_source *source, struct slice key, struct slice value,
                  struct config_place place);
void dotted_source_free(struct dotted_source *source);
