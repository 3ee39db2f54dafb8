#include "server/setup.h"

#include "base/reader.h"
#include "net/client_context.h"

bool setup_load(struct setup *setup, const struct config_sources *sources, struct buffer *problems,
                struct buffer *listing)
{
    *setup = (struct setup){.config = config_load_sources(sources, problems, listing)};
    const struct config *config = setup->config;
    if (!config)
        return false;
    size_t size_before = problems->size;
    certificates_load(&setup->certificates, config, problems);
    cluster_certificates_load(&setup->cluster_certificates, config, problems);
    setup->keycloak_tls =
        client_context_load(config, &config->keycloak.tls, "keycloak.tls", problems);
    route_plans_load(&setup->plans, config, problems);
    if (problems->size > size_before)
        setup_free(setup);
    return setup->config != NULL;
}

void setup_free(struct setup *setup)
{
    certificates_unload(&setup->certificates);
    cluster_certificates_unload(&setup->cluster_certificates);
    tls_context_free(setup->keycloak_tls);
    route_plans_unload(&setup->plans);
    config_free(setup->config);
    *setup = (struct setup){0};
}

void setup_log_problems(const struct logger *logger, enum logger_level level,
                        struct buffer *problems)
{
    for (struct reader lines = reader_of(buffer_slice(problems)); lines.left > 0;) {
        struct slice line = read_past(&lines, SLICE("\n"));
        logger_write(logger, level, "%.*s", SLICE_ARGS(line));
    }
    buffer_free(problems);
}
