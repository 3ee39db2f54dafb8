#include "server/setup.h"

bool setup_load(struct setup *setup, const struct config_sources *sources, struct buffer *problems,
                struct buffer *listing)
{
    *setup = (struct setup){.config = config_load_sources(sources, problems, listing)};
    if (setup->config && !certificates_load(&setup->certificates, setup->config, problems))
        setup_free(setup);
    return setup->config != NULL;
}

void setup_free(struct setup *setup)
{
    certificates_unload(&setup->certificates);
    config_free(setup->config);
    setup->config = NULL;
}
