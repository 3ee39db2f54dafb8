#include "keycloak/page.h"

#include <inttypes.h>

enum {
    PAGE_MAX_BYTES = 64 * MIB
};

void page_ask(struct keycloak_api *api, const struct page_query *query,
              keycloak_api_answer_call *on_answer)
{
    char *rest = memory_format("/%s?direction=asc&dateFrom=%" PRIu64 "&first=0&max=%" PRIu64,
                               query->kind == ADMIN_EVENT ? "admin-events" : "events",
                               query->from_ms, query->max_rows);
    keycloak_api_ask(api, query->realm, rest, PAGE_MAX_BYTES, on_answer);
    free(rest);
}

static bool read_row(json_t *row, const struct page_query *query,
                     const struct keycloak_config *config, struct events *events,
                     struct error *error)
{
    if (!json_is_object(row))
        return error_set(error, "it is %s", json_kind_of(row));
    json_object_del(row, "realmName"); /* the bookmark goes by the name that we asked with */
    uint64_t earliest_ms = events_count(events) > 0 ? events_last(events)->time_ms : query->from_ms;
    struct event event;
    if (!event_make(&event, row, query->kind, slice_of_text(query->realm), config, error))
        return false;
    events_push(events, event);
    if (event.id.size == 0 || event.time_ms == 0)
        return error_set(error, "it lacks its id or its time; Keycloak must be 26.2 or later");
    return event.time_ms >= earliest_ms ||
           error_set(error, "it is out of order; Keycloak must be 26.2 or later");
}

bool page_read(struct slice body, const struct page_query *query,
               const struct keycloak_config *config, struct events *events, struct error *error)
{
    json_t *rows = json_parse(body, error);
    bool ok = rows && (json_is_array(rows) ||
                       error_set(error, "it is %s, and not a list", json_kind_of(rows)));
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = read_row(json_array_get(rows, i), query, config, events, error) ||
             error_wrap(error, "event %zu", i + 1);
    json_decref(rows);
    if (ok)
        return true;
    page_free(events);
    error->code = API_RUBBISH;
    return error_wrap(error, "the page makes no sense");
}

void page_free(struct events *events)
{
    for (size_t i = 0; i < events_count(events); i++)
        event_free(events_at(events, i));
    events_free(events);
}
