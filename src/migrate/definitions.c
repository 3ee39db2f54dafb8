#include "migrate/definitions.h"

#include <stdlib.h>

#include "base/memory.h"
#include "http/request.h"

enum {
    /* So many of the largest items fit an import, and its answer can name them all. */
    ITEMS_PER_REQUEST = 500
};

/* Each needs only those before it. Parameters have the limits that would keep queues out. */
static const char *const lists[] = {
    "users",    "vhosts",    "permissions", "topic_permissions", "global_parameters",
    "policies", "exchanges", "queues",      "bindings",          "parameters",
};

static bool has_chosen_vhost(const struct migration *migration, const char *user)
{
    const json_t *permissions = json_object_get(migration->definitions, "permissions");
    for (size_t i = 0; i < json_array_size(permissions); i++) {
        const json_t *permission = json_array_get(permissions, i);
        if (strcmp(member_text(permission, "user"), user) == 0 &&
            migration_covers(migration, member_text(permission, "vhost")))
            return true;
    }
    return false;
}

static bool is_chosen(const struct migration *migration, const char *list, const json_t *item)
{
    if (migration->chosen_count == 0)
        return true;
    if (strcmp(list, "users") == 0)
        return has_chosen_vhost(migration, member_text(item, "name"));
    return migration_covers(migration,
                            member_text(item, strcmp(list, "vhosts") == 0 ? "name" : "vhost"));
}

/* Returns whether it is to be imported. */
static bool review(struct migration *migration, const char *list, const json_t *item)
{
    const char *name = member_text(item, "name");
    if (strcmp(list, "users") == 0 && migration->own_user &&
        strcmp(name, migration->own_user) == 0) {
        report_note(&migration->report,
                    "user '%s' keeps the password and the tags that it has here, since this "
                    "command logs in with them",
                    name);
        return false;
    }
    return true;
}

static json_t *post(struct migration *migration, const char *list, json_t *items, size_t first,
                    size_t count, struct error *error)
{
    json_t *file = memory_check(json_pack("{s[]}", list));
    for (size_t i = first; i < first + count; i++)
        json_array_append(json_object_get(file, list), json_array_get(items, i));
    char *text = memory_check(json_dumps(file, JSON_COMPACT));
    json_t *answer = peer_post(&migration->destination,
                               migration->is_dry_run ? "definitions?dry_run=true" : "definitions",
                               NULL, "application/json", slice_of_text(text), error);
    free(text);
    json_decref(file);
    return answer;
}

static void foresee_queue(struct migration *migration, json_t *queue)
{
    const char *vhost = member_text(queue, "vhost");
    if (!json_object_get(migration->foreseen, vhost))
        json_object_set_new(migration->foreseen, vhost, json_object());
    json_object_set(json_object_get(migration->foreseen, vhost), member_text(queue, "name"), queue);
}

static void report_malformed(struct migration *migration, const json_t *item, const char *reason)
{
    const char *vhost = member_text(item, "vhost");
    report_problem(&migration->report, "'%s%s%s'%s%s%s is left out: %s", member_text(item, "name"),
                   member_text(item, "user"), member_text(item, "destination"),
                   *vhost ? " in vhost '" : "", vhost, *vhost ? "'" : "", reason);
}

/* Halving finds the one malformed item for which an import refuses all; and in a dry run, which
 * queues would be missing. */
static bool import(struct migration *migration, const char *list, json_t *items, size_t first,
                   size_t count, struct error *error)
{
    if (!migration_may_go_on(error))
        return false;
    json_t *answer = post(migration, list, items, first, count, error);
    int status = migration->destination.status;
    if (!answer && status != HTTP_BAD_REQUEST && status != HTTP_CONTENT_TOO_LARGE)
        return false;
    const json_t *lines = json_object_get(answer, "not_honoured");
    bool foresees = migration->is_dry_run && strcmp(list, "queues") == 0;
    if (count > 1 && (!answer || (foresees && lines))) {
        json_decref(answer);
        return import(migration, list, items, first, count / 2, error) &&
               import(migration, list, items, first + count / 2, count - count / 2, error);
    }
    if (!answer)
        report_malformed(migration, json_array_get(items, first), error->message);
    for (size_t i = 0; i < json_array_size(lines); i++)
        report_problem(&migration->report, "%s", json_string_value(json_array_get(lines, i)));
    for (size_t i = first; foresees && answer && !lines && i < first + count; i++)
        foresee_queue(migration, json_array_get(items, i));
    json_decref(answer);
    return true;
}

static bool move_list(struct migration *migration, const char *list, struct buffer *summary,
                      struct error *error)
{
    const json_t *all = json_object_get(migration->definitions, list);
    json_t *items = memory_check(json_array());
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *item = json_array_get(all, i);
        if (is_chosen(migration, list, item) && review(migration, list, item))
            json_array_append(items, item);
    }
    size_t count = json_array_size(items);
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += ITEMS_PER_REQUEST) {
        report_progress(&migration->report, "%s: %zu of %zu", list, first, count);
        ok = import(migration, list, items, first, MIN(count - first, ITEMS_PER_REQUEST), error);
    }
    json_decref(items);
    if (ok && count > 0) {
        buffer_printf(summary, "%s %s %zu", summary->size > 0 ? "," : "", list, count);
        json_object_set_new(json_object_get(migration->report.json, "definitions"), list,
                            json_integer((json_int_t)count));
    }
    return ok;
}

static bool is_known(const char *list)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (strcmp(lists[i], list) == 0)
            return true;
    return false;
}

bool definitions_move(struct migration *migration, struct error *error)
{
    struct buffer summary = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(lists); i++)
        ok = move_list(migration, lists[i], &summary, error);
    for (void *at = json_object_iter(migration->definitions); ok && at;
         at = json_object_iter_next(migration->definitions, at))
        if (!is_known(json_object_iter_key(at)))
            ok = move_list(migration, json_object_iter_key(at), &summary, error);
    if (ok)
        report_line(&migration->report, "definitions:%.*s", SLICE_ARGS(buffer_slice(&summary)));
    buffer_free(&summary);
    return ok;
}
