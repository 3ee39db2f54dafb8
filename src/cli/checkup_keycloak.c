/* Asks Keycloak what polling would. */
#include "cli/checkup.h"
#include "keycloak/page.h"
#include "keycloak/realms.h"

struct inquiry {
    struct checkup *checkup;
    const struct keycloak_config *config;
    struct keycloak_api api;
    bool has_token;
    bool is_hopeless; /* further questions would only fail in the same way */

    bool is_answered;
    bool has_body;
    struct buffer body;
    struct error failure;
};

static void on_answer(struct keycloak_api *api, struct buffer *body, const struct error *failure)
{
    struct inquiry *inquiry = CONTAINER_OF(api, struct inquiry, api);
    inquiry->is_answered = true;
    inquiry->has_body = body != NULL;
    inquiry->body.size = 0;
    if (body)
        put_bytes(&inquiry->body, buffer_slice(body));
    else
        inquiry->failure = *failure;
}

/* Returns whether it has a body. It reports only what is not about the question. */
static bool await_answer(struct inquiry *inquiry)
{
    const struct keycloak_config *config = inquiry->config;
    inquiry->is_answered = false;
    command_loop_wait(&inquiry->checkup->loop, &inquiry->is_answered,
                      UINT32_MAX); /* it times itself */
    inquiry->is_hopeless = !inquiry->has_body && inquiry->failure.code & API_GENERAL_FAULTS;
    if (inquiry->is_hopeless)
        checkup_report(inquiry->checkup, FINDING_FAULT, "Keycloak at %s: %s", config->url,
                       inquiry->failure.message);
    else if (!inquiry->has_token)
        checkup_report(inquiry->checkup, FINDING_OK, "Keycloak at %s: client '%s' gets a token",
                       config->url, config->client_id);
    inquiry->has_token = true;
    return inquiry->has_body;
}

static void report_fault(struct inquiry *inquiry, const char *realm, struct error *error)
{
    keycloak_api_advise(inquiry->config, realm, error);
    if (!inquiry->is_hopeless)
        checkup_report(inquiry->checkup, FINDING_FAULT, "realm '%s': %s", realm, error->message);
}

static void check_feed(struct inquiry *inquiry, const char *realm, enum event_kind kind,
                       const struct realm_storage *storage)
{
    const char *noun = kind == ADMIN_EVENT ? "admin events" : "user events";
    struct page_query query = {realm, kind, 0, 10};
    struct events events = {0};
    struct error *error = &inquiry->failure;
    page_ask(&inquiry->api, &query, on_answer);
    if (await_answer(inquiry) &&
        page_read(buffer_slice(&inquiry->body), &query, inquiry->config, &events, error) &&
        realms_check_storage(storage, realm, kind, error)) {
        checkup_report(inquiry->checkup, FINDING_OK, "realm '%s': %s are stored, and can be read",
                       realm, noun);
    } else {
        error_prefix(error, "%s", noun);
        report_fault(inquiry, realm, error);
    }
    page_free(&events);
}

static void check_realm(struct inquiry *inquiry, const char *realm)
{
    struct realm_storage storage;
    realms_ask_for_storage(&inquiry->api, realm, on_answer);
    if (!await_answer(inquiry) ||
        !realms_read_storage(buffer_slice(&inquiry->body), &storage, &inquiry->failure)) {
        report_fault(inquiry, realm, &inquiry->failure);
        return;
    }
    for (enum event_kind kind = USER_EVENT; kind < EVENT_KIND_COUNT && !inquiry->is_hopeless;
         kind++)
        check_feed(inquiry, realm, kind, &storage);
    if (!storage.stores_representations)
        checkup_report(inquiry->checkup, FINDING_NOTE,
                       "realm '%s': admin events lack their representation; to have it: kcadm.sh "
                       "update events/config -r %s -s adminEventsDetailsEnabled=true",
                       realm, realm);
    if (storage.unstored_types[0])
        checkup_report(inquiry->checkup, FINDING_NOTE,
                       "realm '%s' doesn't store %s; to have a type, add it under Realm settings, "
                       "Events, User events settings (enabledEventTypes)",
                       realm, storage.unstored_types);
}

static void find_realms(struct inquiry *inquiry, struct realm_names *names)
{
    const struct keycloak_config *config = inquiry->config;
    for (size_t i = 0; i < config->realms.count; i++)
        realm_names_push(names, memory_strdup(config->realms.items[i].name));
    if (config->realms.count > 0)
        return;
    struct error error;
    realms_ask_for_names(&inquiry->api, on_answer);
    bool has_body = await_answer(inquiry);
    if (!inquiry->is_hopeless &&
        !realms_read_names(config, has_body ? &inquiry->body : NULL,
                           has_body ? NULL : &inquiry->failure, names, &error))
        checkup_report(inquiry->checkup, FINDING_FAULT, "listing the realms: %s", error.message);
}

static void check_matchers(struct checkup *checkup, const struct route_plan *plan,
                           const struct realm_names *names)
{
    if (!plan->config->enabled || plan->config->source.queue[0] || realm_names_count(names) == 0)
        return;
    for (size_t i = 0; i < realm_names_count(names); i++)
        if (matchers_accept(plan->realms, slice_of_text(*realm_names_at(names, i))))
            return;
    checkup_report(checkup, FINDING_NOTE,
                   "route '%s': its realm-matchers accept none of the realms that are polled",
                   plan->config->name);
}

void checkup_keycloak(struct checkup *checkup)
{
    const struct setup *setup = checkup->setup;
    struct inquiry inquiry = {.checkup = checkup, .config = &setup->config->keycloak};
    struct realm_names names = {0};
    keycloak_api_init(&inquiry.api, inquiry.config, setup->keycloak_tls, &checkup->loop.network,
                      &checkup->loop.clock);
    find_realms(&inquiry, &names);
    for (size_t i = 0; i < realm_names_count(&names) && !inquiry.is_hopeless; i++)
        check_realm(&inquiry, *realm_names_at(&names, i));
    for (size_t i = 0; i < route_plans_count(&setup->plans); i++)
        check_matchers(checkup, route_plans_at(&setup->plans, i), &names);
    realms_free_names(&names);
    keycloak_api_free(&inquiry.api);
    buffer_free(&inquiry.body);
}
