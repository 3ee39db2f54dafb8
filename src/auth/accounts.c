#include "auth/accounts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"

static void set_text(char **text, struct slice value)
{
    char *earlier = *text;
    *text = memory_format("%.*s", SLICE_ARGS(value));
    free(earlier);
}

static void free_tags(struct user_config *config)
{
    while (config->tags.count > 0)
        free(config->tags.items[--config->tags.count].tag);
    free(config->tags.items);
    config->tags.items = NULL;
}

static void set_tags(struct user_config *config, struct slice tags)
{
    free_tags(config);
    for (struct reader rest = reader_of(tags); rest.left > 0;) {
        config->tags.items = memory_realloc(config->tags.items,
                                            (config->tags.count + 1) * sizeof *config->tags.items);
        struct slice tag = read_past(&rest, SLICE(","));
        config->tags.items[config->tags.count++].tag = memory_format("%.*s", SLICE_ARGS(tag));
    }
}

struct account *accounts_put(struct accounts *accounts, const struct user_declaration *declaration)
{
    struct account *account = accounts_find(accounts, declaration->name);
    if (!account) {
        account = memory_zalloc(sizeof *account);
        set_text(&account->config.username, declaration->name);
        map_put(&accounts->by_name, slice_of_text(account->config.username), account);
    }
    set_text(&account->config.password_hash, declaration->password_hash);
    set_tags(&account->config, declaration->tags);
    return account;
}

struct permission *account_find_permission(const struct account *account,
                                           const struct permission_declaration *declaration)
{
    const struct seat *seat = map_get(&account->seats, declaration->vhost);
    if (!seat)
        return NULL;
    return declaration->is_for_topics ? map_get(&seat->topics, declaration->exchange)
                                      : seat->permission;
}

static struct permission *add_permission(struct account *account,
                                         const struct permission_declaration *declaration)
{
    struct seat *seat = map_get(&account->seats, declaration->vhost);
    if (!seat) {
        seat = memory_zalloc(sizeof *seat);
        set_text(&seat->vhost, declaration->vhost);
        map_put(&account->seats, slice_of_text(seat->vhost), seat);
    }
    struct permission *permission = memory_zalloc(sizeof *permission);
    permission->config.vhost = seat->vhost;
    if (declaration->is_for_topics) {
        set_text(&permission->config.exchange, declaration->exchange);
        map_put(&seat->topics, slice_of_text(permission->config.exchange), permission);
    } else {
        seat->permission = permission;
    }
    return permission;
}

struct permission *accounts_put_permission(struct accounts *accounts, struct account *account,
                                           const struct permission_declaration *declaration)
{
    struct permission *permission = account_find_permission(account, declaration);
    if (!permission) {
        permission = add_permission(account, declaration);
        accounts->permission_count++;
    }
    for (size_t i = 0; i < RIGHT_COUNT; i++)
        set_text(&permission->config.patterns[i], declaration->patterns[i]);
    return permission;
}

static void free_permission(struct accounts *accounts, struct permission *permission)
{
    for (size_t i = 0; i < RIGHT_COUNT; i++)
        free(permission->config.patterns[i]);
    free(permission->config.exchange);
    free(permission);
    accounts->permission_count--;
}

static void free_seat(struct accounts *accounts, struct seat *seat)
{
    if (seat->permission)
        free_permission(accounts, seat->permission);
    map_for_each(struct permission, permission, &seat->topics)
        free_permission(accounts, permission);
    map_free(&seat->topics);
    free(seat->vhost);
    free(seat);
}

static void free_account(struct accounts *accounts, struct account *account)
{
    map_for_each(struct seat, seat, &account->seats)
        free_seat(accounts, seat);
    map_free(&account->seats);
    free_tags(&account->config);
    free(account->config.password_hash);
    free(account->config.username);
    free(account);
}

void accounts_remove(struct accounts *accounts, struct account *account)
{
    map_remove(&accounts->by_name, slice_of_text(account->config.username));
    free_account(accounts, account);
}

void accounts_remove_seat(struct accounts *accounts, struct account *account, struct seat *seat)
{
    map_remove(&account->seats, slice_of_text(seat->vhost));
    free_seat(accounts, seat);
}

void accounts_remove_permission(struct accounts *accounts, struct account *account,
                                struct permission *permission)
{
    struct seat *seat = map_get(&account->seats, slice_of_text(permission->config.vhost));
    if (permission == seat->permission)
        seat->permission = NULL;
    else
        map_remove(&seat->topics, slice_of_text(permission->config.exchange));
    free_permission(accounts, permission);
    if (!seat->permission && seat->topics.count == 0)
        accounts_remove_seat(accounts, account, seat);
}

void accounts_free(struct accounts *accounts)
{
    map_for_each(struct account, account, &accounts->by_name)
        free_account(accounts, account);
    map_free(&accounts->by_name);
}
