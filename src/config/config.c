#include "config/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/cgroup.h"
#include "config/encoding.h"
#include "config/environment.h"
#include "config/forms.h"
#include "config/rules.h"
#include "config/settings.h"
#include "config/toml_reader.h"
#include "config/yaml_reader.h"

#define FILE_MAX_MIB 1
#define FILE_MAX_BYTES (FILE_MAX_MIB * MIB)

struct format {
    const char *extension;
    const struct config_node *(*read)(struct config_tree *tree, const char *path, struct slice text,
                                      struct buffer *problems);
};

static const struct format formats[] = {
    {".yaml", config_yaml_read},
    {".yml", config_yaml_read},
    {".toml", config_toml_read},
};

static const char *const usual_paths[] = {"stoatmq.yaml", "cometmq.yaml"};

static const struct format *find_format(const char *path, struct buffer *problems)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++) {
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    }
    struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        config_put_separator(&known, i, COUNT_OF(formats));
        put_bytes(&known, slice_of_text(formats[i].extension));
    }
    config_problem_add(problems, (struct config_place){path, 0},
                       "unknown format; use a file whose name ends in %.*s",
                       SLICE_ARGS(buffer_slice(&known)));
    buffer_free(&known);
    return NULL;
}

static bool read_file(const char *path, struct buffer *bytes, struct buffer *problems)
{
    struct config_place place = {path, 0};
    FILE *file = fopen(path, "re");
    if (file)
        bytes->size = fread(buffer_reserve(bytes, FILE_MAX_BYTES + 1), 1, FILE_MAX_BYTES + 1, file);
    bool is_read = file && !ferror(file);
    if (!is_read)
        config_problem_add(problems, place, "cannot read the file: %s", strerror(errno));
    else if (bytes->size > FILE_MAX_BYTES)
        config_problem_add(problems, place, "the file is larger than %dMiB", FILE_MAX_MIB);
    if (file)
        fclose(file);
    return is_read && bytes->size <= FILE_MAX_BYTES;
}

/* Returns false if it is unknown what the file sets. */
static bool apply_file(struct config_draft *draft, const char *path)
{
    struct buffer bytes = {0};
    struct buffer text = {0};
    struct config_tree tree = {0};
    const struct config_node *root = NULL;

    const struct format *format = find_format(path, draft->problems);
    if (format && read_file(path, &bytes, draft->problems) &&
        config_decode(path, buffer_slice(&bytes), &text, draft->problems))
        root = format->read(&tree, path, buffer_slice(&text), draft->problems);
    bool is_read = root != NULL;
    if (is_read)
        config_draft_apply(draft, root, (struct config_place){path, 1});

    config_tree_free(&tree);
    buffer_free(&text);
    buffer_free(&bytes);
    return is_read;
}

/* A dangling link counts as found: running on the defaults instead would hide the mistake. */
static const char *const *find_usual_path(void)
{
    for (size_t i = 0; i < COUNT_OF(usual_paths); i++) {
        struct stat status;
        if (lstat(usual_paths[i], &status) == 0 || errno != ENOENT)
            return &usual_paths[i];
    }
    return NULL;
}

struct config *config_load(const char *const *paths, size_t path_count, struct buffer *problems)
{
    if (path_count == 0) {
        paths = find_usual_path();
        path_count = paths ? 1 : 0;
    }
    size_t size_before = problems->size;
    struct config *config = memory_zalloc(sizeof *config);
    struct config_draft draft;
    config_draft_init(&draft, config, problems);

    bool is_complete = true;
    for (size_t i = 0; i < path_count; i++) {
        is_complete &= apply_file(&draft, paths[i]);
        config_forms_settle(&draft);
    }
    if (environ)
        config_environment_apply(&draft, environ);
    config_forms_settle(&draft);
    config_rules_derive_marks(&draft, cgroup_memory_limit_bytes(""));
    if (config->stomp.enable)
        put_bytes(problems, buffer_slice(&draft.stomp_problems));
    if (is_complete)
        config_rules_check(&draft);
    bool is_valid = problems->size == size_before;
    put_bytes(problems, buffer_slice(&draft.warnings));
    config_draft_free(&draft);

    if (is_valid)
        return config;
    config_free(config);
    return NULL;
}

void config_free(struct config *config)
{
    if (config)
        setting_free_value(&settings_root, config);
    free(config);
}
