#include "cluster/reception.h"

#include <inttypes.h>
#include <stdlib.h>

#include "config/host.h"

enum {
    WARNING_INTERVAL_MS = 10000 /* a node that is turned away tries many times a second */
};

struct arrival {
    struct cluster *cluster;
    struct trunk *trunk;
    bool is_proven;
};

static bool admit_follower(struct arrival *arrival, struct reader *fields, struct error *error)
{
    struct cluster *cluster = arrival->cluster;
    uint64_t id = read_varint(fields);
    uint64_t epoch = read_varint(fields);
    struct slice name = read_var_string(fields);
    struct badge badge;
    if (!badge_init(&badge, name, read_varint(fields)) || fields->failed)
        return error_set(error, "the node has no valid name");
    if (!cluster->leader || cluster->is_leaving || id != cluster->home.member.cluster ||
        epoch != cluster->leader->source.epoch)
        return error_set(error, "'%s' doesn't lead that cluster in epoch %" PRIu64,
                         cluster->config->node, epoch);
    return leader_admit(cluster->leader, arrival->trunk, &badge, error);
}

/* A visitor's node passes on all that it gets, so that one is told nothing. */
static void admit_visitor(struct arrival *arrival, struct reader *fields)
{
    struct lobby *lobby = &arrival->cluster->lobby;
    struct error error;
    if (lobby->is_serving && lobby_take_visit(lobby, arrival->trunk, fields, &error))
        return;
    if (lobby->is_serving)
        log_warn(lobby->terms->network->logger, "closing the connection from %s: %s",
                 trunk_transport(arrival->trunk)->peer, error.message);
    trunk_close(arrival->trunk, NULL);
}

static void on_open(void *owner)
{
    ((struct arrival *)owner)->is_proven = true;
}

static bool on_frame(void *owner, enum frame_type type, struct reader *fields, struct error *error)
{
    if (type == FRAME_VISIT)
        admit_visitor(owner, fields);
    else if (type != FRAME_FOLLOW)
        return error_set(error, "this release doesn't know what the node wants");
    else if (!admit_follower(owner, fields, error))
        return false;
    free(owner);
    return true;
}

static void on_closed(void *owner, const char *cause)
{
    struct arrival *arrival = owner;
    struct cluster *cluster = arrival->cluster;
    const struct network *network = cluster->terms.network;
    bool warns =
        cause[0] && !arrival->is_proven && network->clock->now_ms >= cluster->next_warning_ms;
    logger_write(network->logger, warns ? LOGGER_WARN : LOGGER_DEBUG,
                 "turned %s away from cluster.listen: %s", trunk_transport(arrival->trunk)->peer,
                 cause);
    if (warns)
        cluster->next_warning_ms = network->clock->now_ms + WARNING_INTERVAL_MS;
    free(arrival);
}

static struct session *receive(struct protocol *protocol, struct transport *transport)
{
    static const struct trunk_calls calls = {on_open, on_frame, NULL, on_closed};
    struct cluster *cluster = CONTAINER_OF(protocol, struct cluster, reception);
    struct arrival *arrival = memory_alloc(sizeof *arrival);
    *arrival = (struct arrival){cluster, trunk_accept(&cluster->terms, transport), false};
    trunk_adopt(arrival->trunk, &calls, arrival);
    return trunk_session(arrival->trunk);
}

bool reception_open(struct cluster *cluster, const struct tls_context *tls, struct error *error)
{
    struct host_and_port address;
    host_parse_with_port(cluster->config->listen, &address);
    cluster->reception.open = receive;
    return network_listen_to_nodes(cluster->terms.network, address.host, address.port, tls,
                                   &cluster->reception, error) ||
           error_wrap(error, "cluster.listen");
}
