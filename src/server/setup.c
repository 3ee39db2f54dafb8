#include "server/setup.h"

#include "base/reader.h"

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

void setup_log_problems(const struct logger *logger, enum logger_level level,
                        struct buffer *problems)
{
    for (struct reader lines = reader_of(buffer_slice(problems)); lines.left > 0;) {
        struct slice line = read_past(&lines, SLICE("\n"));
        logger_write(logger, level, "%.*s", SLICE_ARGS(line));
    }
    buffer_free(problems);
}
