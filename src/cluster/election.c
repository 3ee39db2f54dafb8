#include "cluster/election.h"

#include "base/json_text.h"
#include "net/network.h"

enum {
    RENEWALS_PER_LEASE = 6,
    TIMEOUTS_PER_LEASE = 3,
    /* For a turn of the loop that is under way, and for clocks that run at different speeds. */
    LEASE_MARGIN_MS = 250,
    VIEW_INTERVAL_MS = 500,
    IMPATIENT_INTERVAL_MS = 50,
    RETRY_MS = 100,
};

enum etcd_fault {
    FAULT_IN_READING = 1,
    FAULT_IN_WRITING = 2,
};

static uint64_t lease_ms(const struct election *election)
{
    return election->etcd.config->lease_s * 1000;
}

/* Another directory under our name may be in the set, and its record guards against its old copies.
 */
static bool may_record(const struct election *election, const struct badge *badge)
{
    const struct enrolment *node = view_find_node(&election->view, badge->name);
    return !node || badge_equals(&node->recorded, badge) ||
           !badges_have(&election->view.state.in_sync, &node->recorded);
}

bool election_is_enrolled(const struct election *election, const struct badge *badge, uint64_t run)
{
    const struct enrolment *node = view_find_node(&election->view, badge->name);
    return node && election->lease != 0 && node->lease == election->lease && node->run == run &&
           badge_equals(&node->badge, badge) &&
           (badge_equals(&node->recorded, badge) || !may_record(election, badge));
}

/* One with the same incarnation is our own last run, whose lease has yet to end. */
bool election_has_namesake(const struct election *election, const struct badge *badge)
{
    const struct enrolment *node = view_find_node(&election->view, badge->name);
    return node && node->lease != 0 && node->lease != election->lease &&
           !badge_equals(&node->badge, badge);
}

static bool holds_leadership(const struct election *election, const struct badge *badge)
{
    const struct view *view = &election->view;
    return view->leader_revision != 0 && view->leader.lease == election->lease &&
           badge_equals(&view->leader.badge, badge) && view->state.epoch > election->spent_epoch;
}

bool election_is_won(const struct election *election, const struct badge *badge)
{
    return holds_leadership(election, badge) &&
           election->clock->now_ms + LEASE_MARGIN_MS < election->renewed_ms + lease_ms(election);
}

/* The answer for a lease that has expired has no time to live. */
static void take_lease(struct election *election, const json_t *answer)
{
    bool is_live = etcd_number_of(answer, "TTL") >= election->etcd.config->lease_s;
    election->lease = is_live ? etcd_number_of(answer, "ID") : 0;
    election->renewed_ms = election->sent_ms;
    if (!is_live)
        election->viewed_ms = 0;
}

static bool take_answer(struct election *election, const json_t *answer, struct error *error)
{
    if (election->request == ELECTION_VIEW || election->request == ELECTION_WRITE) {
        if (!view_read(&election->view, election->etcd.config, answer, error))
            return false;
        election->has_view = true;
        election->doubts_view = false;
        election->viewed_ms = election->clock->now_ms;
        trouble_end(&election->trouble,
                    election->request == ELECTION_WRITE ? TROUBLE_ALL : FAULT_IN_READING);
    } else if (election->request != ELECTION_REVOCATION) {
        const json_t *result = json_object_get(answer, "result");
        take_lease(election, result ? result : answer);
    }
    return true;
}

static void on_answer(struct etcd *etcd, const json_t *answer, const struct error *failure)
{
    struct election *election = CONTAINER_OF(etcd, struct election, etcd);
    struct error error;
    if (answer && take_answer(election, answer, &error))
        return;
    if (failure && failure->code == ETCD_NOT_FOUND) {
        election->lease = 0;
        return;
    }
    bool was_writing = election->request == ELECTION_WRITE || election->request == ELECTION_GRANT;
    trouble_report(&election->trouble, was_writing ? FAULT_IN_WRITING : FAULT_IN_READING,
                   failure ? failure->message : error.message);
    election->doubts_view = true;
    election->retry_at_ms = election->clock->now_ms + RETRY_MS;
}

void election_init(struct election *election, const struct cluster_config *config,
                   struct network *network, const struct tls_context *tls)
{
    *election = (struct election){
        .etcd = {.config = config,
                 .tls = tls,
                 .network = network,
                 .timeout_ms = config->lease_s * 1000 / TIMEOUTS_PER_LEASE,
                 .on_answer = on_answer},
        .clock = network->clock,
        .trouble = {.logger = network->logger,
                    .clock = network->clock,
                    .subject = memory_strdup("etcd")},
    };
}

void election_free(struct election *election)
{
    etcd_close(&election->etcd);
    trouble_free(&election->trouble);
}

static void ask_about_lease(struct election *election, enum election_request request)
{
    static const char *const methods[] = {[ELECTION_GRANT] = "lease/grant",
                                          [ELECTION_RENEWAL] = "lease/keepalive",
                                          [ELECTION_REVOCATION] = "lease/revoke"};
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    if (request == ELECTION_GRANT)
        etcd_put_number(&json, "TTL", election->etcd.config->lease_s);
    else
        etcd_put_number(&json, "ID", election->lease);
    put_u8(&json, '}');
    election->request = request;
    etcd_ask(&election->etcd, methods[request], &json);
}

static void stand(struct election *election, const struct badge *badge)
{
    struct cluster_state state = election->view.state;
    struct leadership leader = {.badge = *badge, .lease = election->lease};
    snprintf(leader.address, sizeof leader.address, "%s", election->etcd.config->advertise);
    state.epoch++;
    view_change_state(&election->etcd, &election->view, &state, &leader);
}

static void change_set(struct election *election, const struct badges *in_sync)
{
    struct cluster_state state = election->view.state;
    state.in_sync = *in_sync;
    view_change_state(&election->etcd, &election->view, &state, NULL);
}

static bool has_left_leadership_behind(const struct election *election, const struct badge *badge)
{
    const struct view *view = &election->view;
    return view->leader_revision != 0 && !holds_leadership(election, badge) &&
           (view->leader.lease == election->lease || badge_equals(&view->leader.badge, badge));
}

static void write_next(struct election *election, const struct wishes *wishes)
{
    const struct view *view = &election->view;
    const struct badge *badge = &wishes->badge;
    struct enrolment enrolment = {.badge = *badge, .run = wishes->run, .lease = election->lease};
    election->request = ELECTION_WRITE;
    if (election_has_namesake(election, badge))
        return;
    if (has_left_leadership_behind(election, badge))
        view_remove_leader(&election->etcd, view);
    else if (wishes->is_changing)
        return;
    else if (!election_is_enrolled(election, badge, wishes->run))
        view_enrol(&election->etcd, &enrolment, may_record(election, badge));
    else if (wishes->in_sync && holds_leadership(election, badge))
        change_set(election, wishes->in_sync);
    else if (wishes->stands && view->leader_revision == 0 &&
             badges_have(&view->state.in_sync, badge))
        stand(election, badge);
    else
        trouble_end(&election->trouble, FAULT_IN_WRITING);
}

/* It is tried once, since the lease ends by itself. */
static void leave(struct election *election)
{
    if (election->lease != 0)
        ask_about_lease(election, ELECTION_REVOCATION);
    else
        etcd_close(&election->etcd);
    election->lease = 0;
}

/* A leader that can renew but not read could change no set, and must not stay one. */
static bool is_renewal_due(const struct election *election)
{
    return election->lease != 0 &&
           election->clock->now_ms >=
               election->renewed_ms + lease_ms(election) / RENEWALS_PER_LEASE &&
           election->viewed_ms + lease_ms(election) > election->renewed_ms;
}

void election_run(struct election *election, const struct wishes *wishes)
{
    uint64_t now_ms = election->clock->now_ms;
    if (etcd_is_busy(&election->etcd) || now_ms < election->retry_at_ms)
        return;
    election->sent_ms = now_ms;
    bool may_write = wishes->takes_part && !election->doubts_view;
    if (wishes->leaves) {
        leave(election);
        return;
    }
    if (is_renewal_due(election))
        ask_about_lease(election, ELECTION_RENEWAL);
    else if (may_write && election->lease == 0)
        ask_about_lease(election, ELECTION_GRANT);
    else if (may_write)
        write_next(election, wishes);
    uint64_t interval_ms = wishes->is_impatient ? IMPATIENT_INTERVAL_MS : VIEW_INTERVAL_MS;
    if (!etcd_is_busy(&election->etcd) &&
        (election->doubts_view || now_ms >= election->viewed_ms + interval_ms)) {
        election->request = ELECTION_VIEW;
        view_ask(&election->etcd);
    }
}
