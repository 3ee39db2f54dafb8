/* Connects to a route's broker as the route would. */
#include <inttypes.h>

#include "cli/checkup.h"
#include "config/template.h"
#include "forward/link.h"
#include "keycloak/event.h"
#include "message/event_headers.h"

struct trial {
    struct link link;
    bool is_over;
    bool has_failed;
    struct error failure;
};

static struct trial *trial_of(struct link *link)
{
    return CONTAINER_OF(link, struct trial, link);
}

static void on_open(struct link *link)
{
    trial_of(link)->is_over = true;
}

static void on_receipt(struct link *link, uint64_t receipt)
{
    (void)receipt;
    trial_of(link)->is_over = true;
}

static void on_closed(struct link *link, const struct error *cause)
{
    struct trial *trial = trial_of(link);
    trial->is_over = trial->has_failed = true;
    trial->failure = *cause;
}

static void on_error(struct link *link, uint64_t receipt, const char *words)
{
    (void)receipt;
    struct error error;
    error_format(&error, 0, "it is refused: %s", words);
    link_close(link, false);
    on_closed(link, &error);
}

static void on_written(struct link *link)
{
    (void)link;
}

static void make_test_event(const struct checkup *checkup, struct event *event)
{
    const struct keycloak_config *config = &checkup->setup->config->keycloak;
    const char *realm =
        config->realms.count > 0 ? config->realms.items[0].name : config->auth_realm;
    json_t *fields = memory_check(json_pack("{sssI}", "type", "STOATMQ_CHECK", "time",
                                            (json_int_t)checkup->loop.clock.wall_ms));
    struct error error;
    bool is_made = event_make(event, fields, USER_EVENT, slice_of_text(realm), config, &error);
    assert(is_made);
    json_decref(fields);
}

static void try_sending(struct checkup *checkup, struct trial *trial)
{
    const struct route_config *route = trial->link.plan->config;
    struct event event;
    struct event_facts facts;
    struct buffer destination = {0};
    make_test_event(checkup, &event);
    event_headers_read(message_properties(event.message), &facts);
    template_render(&destination, slice_of_text(route->remote.destination), &facts);
    trial->is_over = false;
    link_send(&trial->link, buffer_slice(&destination), event.message, 1);
    bool is_over =
        command_loop_wait(&checkup->loop, &trial->is_over, route->remote.read_timeout_s * 1000);
    checkup_report(checkup, is_over && !trial->has_failed ? FINDING_OK : FINDING_FAULT,
                   "route '%s': a test event for %.*s: %s", route->name,
                   SLICE_ARGS(buffer_slice(&destination)),
                   trial->has_failed ? trial->failure.message
                   : is_over         ? "it has its receipt"
                                     : "no receipt came within the read time-out");
    buffer_free(&destination);
    event_free(&event);
}

static const char *advice_on(int fault)
{
    if (fault == LINK_DENIED)
        return "check destination.username, .password and .virtual-host";
    return fault == LINK_INSECURE
               ? "check destination.tls: its trust-store, key-store and verify-hostname"
               : "check destination.host and .port, and that the broker runs and speaks STOMP "
                 "there";
}

void checkup_route(struct checkup *checkup, const struct route_plan *plan, bool sends)
{
    static const struct link_calls calls = {on_open, on_receipt, on_error, on_written, on_closed};
    const struct route_config *route = plan->config;
    if (!route->enabled) {
        checkup_report(checkup, FINDING_NOTE, "route '%s' is disabled", route->name);
        return;
    }
    struct trial trial = {.link = {.calls = &calls,
                                   .network = &checkup->loop.network,
                                   .clock = &checkup->loop.clock,
                                   .plan = plan}};
    link_open(&trial.link);
    command_loop_wait(&checkup->loop, &trial.is_over, UINT32_MAX); /* it times itself */
    if (trial.has_failed)
        checkup_report(checkup, FINDING_FAULT, "route '%s': %s; %s", route->name,
                       trial.failure.message, advice_on(trial.failure.code));
    else
        checkup_report(checkup, FINDING_OK, "route '%s': logged in to %s:%" PRIu64 " %s",
                       route->name, route->remote.host, route->remote.port, trial.link.server);
    if (sends && !trial.has_failed)
        try_sending(checkup, &trial);
    link_close(&trial.link, true);
}
