#include "migrate/migration.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "bench/clock.h"
#include "bench/interrupt.h"
#include "migrate/definitions.h"
#include "migrate/inventory.h"

#define CONNECTIONS_PATH "connections?columns=vhost,client_properties"

bool migration_covers(const struct migration *migration, const char *vhost)
{
    for (size_t i = 0; i < migration->chosen_count; i++)
        if (strcmp(migration->chosen_vhosts[i], vhost) == 0)
            return true;
    return migration->chosen_count == 0;
}

bool migration_may_go_on(struct error *error)
{
    return !interrupt_is_waiting() || error_set_code(error, MIGRATION_INTERRUPTED, "interrupted");
}

bool migration_outlives(struct migration *migration, struct error *error)
{
    int code = error->code;
    bool is_login = code == AMQP_ACCESS_REFUSED && !migration->tap.is_open;
    tap_close(&migration->tap);
    if (code >= AMQP_ACCESS_REFUSED && !is_login)
        return true;
    error->code = is_login ? MIGRATION_REFUSED : MIGRATION_NO_ANSWER;
    return error_wrap(error, "the source");
}

static json_t *find_named(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(member_text(json_array_get(list, i), "name"), name) == 0)
            return json_array_get(list, i);
    return NULL;
}

static bool check_destination(struct migration *migration, struct error *error)
{
    json_t *overview = peer_get(&migration->destination, "overview", NULL, error);
    bool ok =
        overview && (strcmp(member_text(overview, "product_name"), "StoatMQ") == 0 ||
                     error_set_code(error, MIGRATION_REFUSED, "the destination is not a StoatMQ"));
    json_decref(overview);
    return ok;
}

static bool read_definitions(struct migration *migration, const json_t *overview,
                             struct error *error)
{
    json_t *all = migration->definitions = peer_get(&migration->source, "definitions", NULL, error);
    if (!all)
        return false;
    const json_t *vhosts = json_object_get(all, "vhosts");
    if (!json_is_array(vhosts))
        return error_set_code(error, MIGRATION_NO_ANSWER, "the source's definitions lack vhosts");
    for (size_t i = 0; i < migration->chosen_count; i++)
        if (!find_named(vhosts, migration->chosen_vhosts[i]))
            return error_set_code(error, MIGRATION_NO_VHOST, "the source has no virtual host '%s'",
                                  migration->chosen_vhosts[i]);
    const json_t *id = find_named(json_object_get(all, "global_parameters"), "internal_cluster_id");
    migration->source_id = id ? member_text(id, "value") : member_text(overview, "node");
    return true;
}

static const char *client_property(const json_t *connection, const char *name)
{
    return member_text(json_object_get(connection, "client_properties"), name);
}

/* A guessed port may be another broker's, and two addresses may lead to one. */
static bool check_tap(struct migration *migration, const json_t *overview, struct error *error)
{
    const struct tap *tap = &migration->tap;
    const char *name = member_text(overview, "cluster_name");
    if (tap->login.cluster_name[0] && strcmp(tap->login.cluster_name, name) != 0)
        return error_set_code(error, MIGRATION_REFUSED,
                              "%s port %u is the cluster '%s', but the management API is that of "
                              "'%s'; give both URLs",
                              tap->url.host, tap->url.port, tap->login.cluster_name, name);
    json_t *connections = peer_get(&migration->destination, CONNECTIONS_PATH, NULL, error);
    bool ok = connections != NULL;
    for (size_t i = 0; ok && i < json_array_size(connections); i++)
        if (strcmp(client_property(json_array_get(connections, i), "connection_name"),
                   migration->connection_name) == 0)
            ok = error_set_code(error, MIGRATION_REFUSED,
                                "the source and the destination are the same broker");
    json_decref(connections);
    return ok;
}

static void aim_tap(struct migration *migration, const char *vhost)
{
    struct tap *tap = &migration->tap;
    tap_close(tap);
    tap->url = migration->origin.amqp;
    snprintf(tap->url.vhost, sizeof tap->url.vhost, "%s", vhost);
    tap->tls = migration->tls;
    tap->timeout_ns = migration->timeout_s * NS_PER_SECOND;
    tap->login.name = migration->connection_name;
}

/* NULL after the last. */
static const char *next_vhost(const struct migration *migration, size_t *index)
{
    const json_t *vhosts = json_object_get(migration->definitions, "vhosts");
    while (*index < json_array_size(vhosts)) {
        const char *name = member_text(json_array_get(vhosts, (*index)++), "name");
        if (migration_covers(migration, name))
            return name;
    }
    return NULL;
}

/* Before anything is changed. */
static bool try_amqp(struct migration *migration, const json_t *overview, struct error *error)
{
    origin_find_amqp_port(&migration->origin, overview);
    snprintf(migration->connection_name, sizeof migration->connection_name,
             "stoatmq migrate %016" PRIx64, random_u64());
    size_t index = 0;
    for (const char *vhost; (vhost = next_vhost(migration, &index));) {
        aim_tap(migration, vhost);
        if (tap_open(&migration->tap, error))
            return check_tap(migration, overview, error);
        if (!migration_outlives(migration, error))
            return false;
    }
    return true;
}

/* Only a note: RabbitMQ's list of connections is some seconds behind. */
static bool note_clients(struct migration *migration, struct error *error)
{
    json_t *connections = peer_get(&migration->source, CONNECTIONS_PATH, NULL, error);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(connections); i++) {
        const json_t *connection = json_array_get(connections, i);
        count += migration_covers(migration, member_text(connection, "vhost")) &&
                 strcmp(client_property(connection, "product"), migration->tap.login.product) != 0;
    }
    if (count > 0)
        report_note(&migration->report,
                    "clients that are still connected to the source: %zu. They may publish more, "
                    "or hold messages that are not counted here",
                    count);
    json_decref(connections);
    return connections != NULL;
}

static void note_delayed_exchanges(struct migration *migration)
{
    const json_t *exchanges = json_object_get(migration->definitions, "exchanges");
    for (size_t i = 0; i < json_array_size(exchanges); i++) {
        const json_t *exchange = json_array_get(exchanges, i);
        const char *vhost = member_text(exchange, "vhost");
        if (strcmp(member_text(exchange, "type"), "x-delayed-message") == 0 &&
            migration_covers(migration, vhost))
            report_note(
                &migration->report,
                "what still waits in the delayed exchange '%s' in vhost '%s' can't be read; "
                "run this again when it is due",
                member_text(exchange, "name"), vhost);
    }
}

static bool move_messages(struct migration *migration, struct error *error)
{
    size_t index = 0;
    note_delayed_exchanges(migration);
    for (const char *vhost; (vhost = next_vhost(migration, &index));) {
        aim_tap(migration, vhost);
        if (tap_open(&migration->tap, error)) {
            if (!inventory_move_vhost(migration, vhost, error))
                return false;
        } else if (migration_outlives(migration, error)) {
            report_problem(&migration->report, "the messages of vhost '%s' are left: %s", vhost,
                           error->message);
        } else {
            return false;
        }
    }
    return !migration->tap.login.product || note_clients(migration, error);
}

bool migration_run(struct migration *migration, struct error *error)
{
    if (!check_destination(migration, error))
        return false;
    migration->foreseen = memory_check(json_object());
    json_t *overview = peer_get(&migration->source, "overview", NULL, error);
    bool ok = overview && read_definitions(migration, overview, error) &&
              (!migration->moves_messages || try_amqp(migration, overview, error));
    if (ok)
        report_line(&migration->report, "from %s %s, node %s",
                    member_text(overview, "product_name"), member_text(overview, "product_version"),
                    member_text(overview, "node"));
    ok = ok && (!migration->moves_definitions || definitions_move(migration, error)) &&
         (!migration->moves_messages || move_messages(migration, error));
    tap_close(&migration->tap);
    report_end_progress(&migration->report);
    json_decref(migration->foreseen);
    json_decref(migration->definitions);
    json_decref(overview);
    return ok;
}
