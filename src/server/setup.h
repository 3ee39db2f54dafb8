/* All that the broker reads from outside its store: the settings, and the files that they name. */
#pragma once

#include "server/certificates.h"

struct setup {
    struct config *config;
    struct certificates certificates;
};

/* As config_load_sources. It may wait for a disk, and leaves `setup` empty if it fails. */
bool setup_load(struct setup *setup, const struct config_sources *sources, struct buffer *problems,
                struct buffer *listing);
/* Leaves it empty. */
void setup_free(struct setup *setup);
