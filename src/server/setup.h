/* All that the broker reads from outside its store: the settings, and the files that they name. */
#pragma once

#include "cluster/certificates.h"
#include "forward/plan.h"
#include "server/certificates.h"

struct setup {
    struct config *config;
    struct certificates certificates;
    struct cluster_certificates cluster_certificates;
    struct tls_context *keycloak_tls; /* NULL unless its URL is https */
    struct route_plans plans;
};

/* As config_load_sources. It may wait for a disk, and leaves `setup` empty if it fails. */
bool setup_load(struct setup *setup, const struct config_sources *sources, struct buffer *problems,
                struct buffer *listing);
/* Leaves it empty. */
void setup_free(struct setup *setup);

/* A line of the log for each of them. Frees `problems`. */
void setup_log_problems(const struct logger *logger, enum logger_level level,
                        struct buffer *problems);
