#include "config/config.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/cgroup.h"
#include "config/dotted.h"
#include "config/encoding.h"
#include "config/environment.h"
#include "config/file.h"
#include "config/forms.h"
#include "config/listing.h"
#include "config/network_form.h"
#include "config/origins.h"
#include "config/places.h"
#include "config/properties.h"
#include "config/rules.h"
#include "config/settings.h"
#include "config/toml_reader.h"
#include "config/users.h"
#include "config/usual_file.h"
#include "config/yaml_reader.h"

struct format {
    const char *extension;
    /* NULL for properties, which make no tree. */
    const struct config_node *(*read)(struct config_tree *tree, const char *path, struct slice text,
                                      struct buffer *problems);
};

static const struct format formats[] = {
    {".yaml", config_yaml_read},
    {".yml", config_yaml_read},
    {".toml", config_toml_read},
    {".properties", NULL},
};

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

/* These return false if it is unknown what the file sets. */
static bool apply_bytes(struct config_draft *draft, const struct setting *section,
                        const struct format *format, const char *path, struct slice bytes)
{
    struct buffer text = {0};
    struct config_tree tree = {0};
    const struct config_node *root =
        config_decode(path, bytes, &text, draft->problems)
            ? format->read(&tree, path, buffer_slice(&text), draft->problems)
            : NULL;
    bool is_read = root != NULL;
    if (is_read)
        config_draft_apply(draft, section, root, (struct config_place){path, 1});
    config_tree_free(&tree);
    buffer_free(&text);
    return is_read;
}

static bool apply_properties(struct config_draft *draft, const char *path, struct slice bytes)
{
    struct buffer text = {0};
    bool is_read = config_decode_or_latin1(path, bytes, &text, draft->problems);
    if (is_read)
        config_properties_apply(draft, path, buffer_slice(&text));
    buffer_free(&text);
    return is_read;
}

static bool apply_file(struct config_draft *draft, const char *path)
{
    const struct format *format = find_format(path, draft->problems);
    if (!format)
        return false;
    struct buffer bytes = {0};
    struct error error;
    bool is_read = config_read_file(path, &bytes, &error);
    if (!is_read)
        config_problem_add(draft->problems, (struct config_place){path, 0}, "%s", error.message);
    else if (format->read)
        is_read = apply_bytes(draft, &settings_root, format, path, buffer_slice(&bytes));
    else
        is_read = apply_properties(draft, path, buffer_slice(&bytes));
    buffer_free(&bytes);
    return is_read;
}

/* An editor may leave the file empty for a moment, and that must not throw everyone out. */
static bool apply_acl(struct config_draft *draft, const char *path, struct slice bytes)
{
    const struct user_list *users = &draft->config->acl.users;
    draft->config->acl.digest = config_file_digest(bytes);
    if (!apply_bytes(draft, &settings_of_acl, &formats[0], path, bytes))
        return false;
    if (!config_draft_origin(draft, &users->items)->key)
        config_problem_add(
            draft->problems, (struct config_place){path, 0},
            "users is missing; use a list like security.users, or `users: []` for none");
    config_users_read_hashes(draft, users);
    return true;
}

static bool apply_acl_file(struct config_draft *draft)
{
    char *const *path = &draft->config->acl.file_path;
    if (!(*path)[0])
        return true;
    struct buffer bytes = {0};
    struct error error;
    bool is_read = config_read_file(*path, &bytes, &error);
    const struct config_origin *origin = config_draft_origin(draft, path);
    if (!is_read)
        config_problem_add(draft->problems, origin->place, "%s is \"%s\": %s", origin->key, *path,
                           error.message);
    is_read = is_read && apply_acl(draft, *path, buffer_slice(&bytes));
    buffer_free(&bytes);
    return is_read;
}

static void apply_assignment(struct config_draft *draft, const char *assignment)
{
    static const struct config_place place = {"--set", 0};
    const char *value = strchr(assignment, '=');
    if (!value) {
        config_problem_add(draft->problems, place,
                           "there is no =; use KEY=VALUE, such as logs.level=debug");
        return;
    }
    if (memchr(assignment, '[', (size_t)(value - assignment))) {
        config_problem_add(draft->problems, place,
                           "an item of a list can't be set; use a file, or for a listener the keys "
                           "of network, such as network.port");
        return;
    }
    struct dotted_source source = {.draft = draft};
    dotted_apply(&source, slice_of(assignment, (size_t)(value - assignment)),
                 slice_of_text(value + 1), place);
    dotted_source_free(&source);
}

static void end_source(struct config_draft *draft, size_t *first_origin)
{
    config_forms_settle(draft);
    config_network_settle(draft, *first_origin);
    *first_origin = config_origins_count(&draft->origins);
}

static bool apply_sources(struct config_draft *draft, const struct config_sources *sources,
                          const char *usual)
{
    size_t first_origin = config_origins_count(&draft->origins);
    bool is_complete = true;
    for (size_t i = 0; i < (usual ? 1 : sources->path_count); i++) {
        is_complete &= apply_file(draft, usual ? usual : sources->paths[i]);
        end_source(draft, &first_origin);
    }
    if (environ)
        config_environment_apply(draft, environ);
    end_source(draft, &first_origin);
    for (size_t i = 0; i < sources->assignment_count; i++) {
        apply_assignment(draft, sources->assignments[i]);
        end_source(draft, &first_origin);
    }
    return is_complete;
}

/* Gives up the draft, and returns its configuration unless there are new problems. */
static struct config *conclude(struct config_draft *draft, size_t problems_size_before,
                               struct buffer *listing)
{
    struct config *config = draft->config;
    bool is_valid = draft->problems->size == problems_size_before;
    put_bytes(draft->problems, buffer_slice(&draft->warnings));
    if (is_valid)
        config_keep_places(draft);
    if (is_valid && listing)
        config_put_listing(listing, draft);
    config_draft_free(draft);
    if (is_valid)
        return config;
    config_free(config);
    return NULL;
}

struct config *config_load_sources(const struct config_sources *sources, struct buffer *problems,
                                   struct buffer *listing)
{
    size_t size_before = problems->size;
    struct config_draft draft;
    config_draft_init(&draft, memory_zalloc(sizeof *draft.config), problems);
    char *usual = sources->path_count == 0 ? config_find_usual_file() : NULL;
    bool is_complete = apply_sources(&draft, sources, usual);
    config_rules_derive_marks(&draft, cgroup_memory_limit_bytes(""));
    if (draft.config->stomp.enable)
        put_bytes(problems, buffer_slice(&draft.stomp_problems));
    config_users_read_hashes(&draft, &draft.config->security.users);
    bool knows_users = apply_acl_file(&draft);
    if (is_complete)
        config_rules_check(&draft);
    if (is_complete && knows_users)
        config_users_check(&draft, problems->size > size_before);
    struct config *config = conclude(&draft, size_before, listing);
    free(usual); /* the draft's places point to it */
    return config;
}

struct config *config_load(const char *const *paths, size_t path_count, struct buffer *problems)
{
    return config_load_sources(&(struct config_sources){.paths = paths, .path_count = path_count},
                               problems, NULL);
}

struct config *config_load_acl(const char *path, struct slice bytes, struct buffer *problems)
{
    size_t size_before = problems->size;
    struct config_draft draft;
    config_draft_init(&draft, memory_zalloc(sizeof *draft.config), problems);
    apply_acl(&draft, path, bytes);
    return conclude(&draft, size_before, NULL);
}

bool config_needs_admin_port(const struct config *config)
{
    return config->admin.listener.port != 0 &&
           (config->stomp.enable || config->admin.is_given || config->keycloak.is_given ||
            config->routes.count > 0);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    setting_free_value(&settings_root, config);
    setting_free_value(&settings_of_acl, config);
    while (given_texts_count(&config->given_texts) > 0)
        free(given_texts_pop_last(&config->given_texts).place);
    given_texts_free(&config->given_texts);
    free(config);
}
