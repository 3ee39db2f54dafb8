#include "support/configure.h"

#include <unistd.h>

#include "config/file.h"
#include "support/fuzz.h"

enum {
    LINES_MAX = 32
};

static const char *const paths[] = {"fuzz.yaml", "fuzz.toml", "fuzz.properties"};

/* Global, because the function that it serves takes no context. */
static struct sources current;

/* These two take the place of src/config/file.c, so that no input can have a real file read. */
bool config_read_file(const char *path, struct buffer *bytes, struct error *error)
{
    if (path[0] == '/')
        return error_set(error, "cannot read the file");
    put_bytes(bytes, path == paths[0]   ? current.yaml
                     : path == paths[1] ? current.toml
                     : path == paths[2] ? current.properties
                                        : current.acl);
    return true;
}

uint64_t config_file_digest(struct slice bytes)
{
    return bytes.size;
}

static size_t split_lines(struct slice text, char **lines)
{
    size_t count = 0;
    for (struct reader rest = reader_of(text); rest.left > 0 && count < LINES_MAX;)
        lines[count++] = fuzz_text_of(fuzz_read_line(&rest));
    return count;
}

struct config *configure(struct sources sources)
{
    char *variables[LINES_MAX + 1] = {0};
    char *assignments[LINES_MAX] = {0};
    split_lines(sources.environment, variables);
    struct config_sources named = {paths, COUNT_OF(paths), (const char *const *)assignments,
                                   split_lines(sources.assignments, assignments)};
    struct buffer problems = {0};
    struct buffer listing = {0};
    char **real_variables = environ;
    current = sources;
    environ = variables;
    struct config *config = config_load_sources(&named, &problems, &listing);
    environ = real_variables;
    current = (struct sources){0};

    assert(config || problems.size > 0);
    assert(slice_is_utf8(buffer_slice(&problems)) && slice_is_utf8(buffer_slice(&listing)));
    buffer_free(&listing);
    buffer_free(&problems);
    for (size_t i = 0; i < LINES_MAX; i++) {
        free(variables[i]);
        free(assignments[i]);
    }
    return config;
}
