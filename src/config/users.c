#include "config/users.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "config/encoding.h"
#include "config/file.h"
#include "config/hash_form.h"
#include "config/origins.h"
#include "config/secrets.h"
#include "config/text.h"

bool user_config_has_tag(const struct user_config *user, const char *tag)
{
    for (size_t i = 0; i < user->tags.count; i++)
        if (slice_spells(slice_of_text(user->tags.items[i].tag), tag))
            return true;
    return false;
}

void user_config_put_tags(struct buffer *out, const struct user_config *user)
{
    for (size_t i = 0; i < user->tags.count; i++)
        buffer_printf(out, "%s%s", i > 0 ? "," : "", user->tags.items[i].tag);
}

static bool read_hash(struct user_config *user, struct error *error)
{
    if (user->password_hash[0])
        return error_set(error, "password_hash is set too; remove one of them");
    struct buffer bytes = {0};
    struct buffer text = {0};
    struct buffer ignored = {0};
    bool ok = config_read_file(user->password_hash_file, &bytes, error);
    bool is_text = ok && config_decode("", buffer_slice(&bytes), &text, &ignored);
    struct slice hash = config_text_trim(buffer_slice(&text));
    if (ok && (!is_text || hash_form_of(hash) <= HASH_NONE))
        ok = error_set(error, "it holds no hash; put there what `stoatmq hash-password` prints");
    if (ok) {
        free(user->password_hash);
        user->password_hash = memory_format("%.*s", SLICE_ARGS(hash));
    }
    buffer_free(&ignored);
    buffer_free(&text);
    buffer_free(&bytes);
    return ok;
}

void config_users_read_hashes(struct config_draft *draft, const struct user_list *users)
{
    for (size_t i = 0; i < users->count; i++) {
        struct user_config *user = &users->items[i];
        struct error error;
        if (!user->password_hash_file[0] || read_hash(user, &error))
            continue;
        const struct config_origin *origin = config_draft_origin(draft, &user->password_hash_file);
        if (secret_may_be_hash(slice_of_text(user->password_hash_file)))
            config_problem_add(draft->problems, origin->place,
                               "%s: %s; if that is the hash itself, use password_hash", origin->key,
                               error.message);
        else
            config_problem_add(draft->problems, origin->place, "%s is \"%s\": %s", origin->key,
                               user->password_hash_file, error.message);
    }
}

static void index_by_name(struct config_draft *draft, const struct user_list *users,
                          struct map *by_name)
{
    for (size_t i = 0; i < users->count; i++) {
        struct user_config *user = &users->items[i];
        if (!user->username)
            continue;
        if (!map_get(by_name, slice_of_text(user->username))) {
            map_put(by_name, slice_of_text(user->username), user);
            continue;
        }
        const struct config_origin *origin = config_draft_origin(draft, &user->username);
        const struct user_config *winner = map_get(by_name, slice_of_text(user->username));
        bool is_in_other_list = winner < users->items || winner > user;
        if (is_in_other_list)
            config_problem_add(
                &draft->warnings, origin->place,
                "warning: %s is \"%s\", who is in acl.file_path too; only that entry counts",
                origin->key, user->username);
    }
}

static void check_anonymous_user(const struct config_draft *draft, const struct map *by_name)
{
    char *const *name = &draft->config->security.anonymous_user;
    bool has_guest = !draft->config->security.replaces_guest;
    const struct config_origin *origin = config_draft_origin(draft, name);
    if (origin->is_refused || !(*name)[0] || map_get(by_name, slice_of_text(*name)) ||
        (has_guest && strcmp(*name, "guest") == 0))
        return;
    config_problem_add(draft->problems, origin->place,
                       "%s is \"%s\", who is not a user; use %s, or \"\" for nobody", origin->key,
                       *name, has_guest ? "guest" : "a username");
}

static void warn_of_misspelt_tag(struct config_draft *draft, char *const *tag)
{
    static const char *const known[] = {"administrator", "monitoring", "policymaker", "management",
                                        "impersonator"};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t typos = config_text_typos(slice_of_text(*tag), known[i]);
        if (typos == 0 || typos > 2)
            continue;
        const struct config_origin *origin = config_draft_origin(draft, tag);
        config_problem_add(&draft->warnings, origin->place,
                           "warning: %s is \"%s\", which allows nothing; did you mean %s?",
                           origin->key, *tag, known[i]);
    }
}

static void warn_of_hidden_entries(struct config_draft *draft,
                                   const struct permission_list *entries)
{
    struct map by_vhost = {0};
    for (size_t i = 0; i < entries->count; i++) {
        char **vhost = &entries->items[i].vhost;
        if (!map_get(&by_vhost, slice_of_text(*vhost))) {
            map_put(&by_vhost, slice_of_text(*vhost), vhost);
            continue;
        }
        const struct config_origin *origin = config_draft_origin(draft, vhost);
        config_problem_add(&draft->warnings, origin->place,
                           "warning: %s is that of an earlier entry, so this one has no effect; "
                           "join their patterns with |",
                           origin->key);
    }
    map_free(&by_vhost);
}

static void warn_of_slips(struct config_draft *draft, const struct user_list *users)
{
    for (const struct user_config *user = users->items; user && user < users->items + users->count;
         user++) {
        for (size_t i = 0; i < user->tags.count; i++)
            warn_of_misspelt_tag(draft, &user->tags.items[i].tag);
        warn_of_hidden_entries(draft, &user->permissions);
    }
}

static bool has_administrator(const struct map *by_name)
{
    map_for_each(struct user_config, user, by_name)
        if (user_config_has_tag(user, "administrator"))
            return true;
    return false;
}

void config_users_check(struct config_draft *draft, bool has_errors)
{
    struct config *config = draft->config;
    const struct config_origin *listed = config_draft_origin(draft, &config->security.users.items);
    const struct config_origin *filed = config_draft_origin(draft, &config->acl.file_path);
    config->security.replaces_guest = listed->key || config->acl.file_path[0];

    struct map by_name = {0};
    index_by_name(draft, &config->acl.users, &by_name);
    index_by_name(draft, &config->security.users, &by_name);
    if (!listed->is_refused)
        check_anonymous_user(draft, &by_name);
    if (!has_errors) {
        warn_of_slips(draft, &config->security.users);
        warn_of_slips(draft, &config->acl.users);
    }
    if (config->security.replaces_guest && !has_errors && !has_administrator(&by_name))
        config_problem_add(
            &draft->warnings, listed->key ? listed->place : filed->place,
            "warning: no user is an administrator; give one `tags: [administrator]`");
    map_free(&by_name);
}
