#include "broker/policy.h"

#include "broker/definitions.h"
#include "broker/refusal.h"
#include "broker/rules.h"

enum {
    TEXT_MAX_BYTES = 4096,      /* of a pattern, and of a definition */
    SWEEP_WORK_PER_TURN = 4096, /* in matches of a pattern */
    WORK_OF_TERMS = 16,
};

/* Takes a change to every exchange and queue. A change that comes meanwhile gets another round.
 * Terms point into the policies that have gone, until a whole round has passed. */
struct policy_sweep {
    struct vhost *vhost;
    struct timer next_turn;
    struct map_place exchange;
    struct map_place queue;
    struct list retired;
    struct list retired_meanwhile;
    bool needs_another_round;
};

static const struct {
    const char *name;
    unsigned scopes;
} targets[] = {
    {"all", ARGUMENTS_OF_ANY_QUEUE | ARGUMENTS_OF_EXCHANGE},
    {"queues", ARGUMENTS_OF_ANY_QUEUE},
    {"exchanges", ARGUMENTS_OF_EXCHANGE},
    {"classic_queues", ARGUMENTS_OF_CLASSIC},
    {"quorum_queues", ARGUMENTS_OF_QUORUM},
    {"streams", ARGUMENTS_OF_STREAM},
};

static unsigned scopes_of(struct slice apply_to)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (slice_equals(apply_to, slice_of_text(targets[i].name)))
            return targets[i].scopes;
    return 0;
}

static void find_problem(struct slice key, struct field field, enum argument_scope scope,
                         struct buffer *problem)
{
    for (const struct argument *argument = known_arguments; argument->name; argument++) {
        const char *name = argument_policy_key(argument->name);
        if (argument->scopes & scope && slice_equals(key, slice_of_text(name))) {
            argument_find_problem(argument, field, problem);
            return;
        }
    }
    buffer_printf(problem, "%s can't set it",
                  scope == ARGUMENTS_OF_POLICY ? "a policy" : "an operator policy");
}

bool policy_check_entry(bool is_operator, struct slice key, struct field field, struct error *error)
{
    struct buffer problem = {0};
    find_problem(key, field, is_operator ? ARGUMENTS_OF_OPERATOR_POLICY : ARGUMENTS_OF_POLICY,
                 &problem);
    bool ok = problem.size == 0 ||
              error_set(error, "'%.*s': %.*s", SLICE_ARGS(key), SLICE_ARGS(buffer_slice(&problem)));
    buffer_free(&problem);
    return ok;
}

static bool check_definition(const struct policy_declaration *declaration, struct error *error)
{
    if (declaration->definition.size == 0)
        return error_set(error, "its definition is empty");
    bool ok = table_validate(declaration->definition, error);
    struct reader table = reader_of(declaration->definition);
    struct slice key;
    for (struct field field; ok && table_next(&table, &key, &field);)
        ok = policy_check_entry(declaration->is_operator, key, field, error);
    return ok;
}

static bool check(const struct policy_declaration *declaration, bool is_one_too_many,
                  struct error *error)
{
    if (declaration->name.size == 0 || declaration->name.size > UINT8_MAX)
        return error_set(error, "its name must have 1 to %d bytes", UINT8_MAX);
    if (declaration->pattern.size > TEXT_MAX_BYTES || declaration->definition.size > TEXT_MAX_BYTES)
        return error_set(error, "its pattern and its definition may have %d bytes each",
                         TEXT_MAX_BYTES);
    if (is_one_too_many)
        return error_set(error, "a virtual host may have %d", POLICIES_MAX);
    return check_definition(declaration, error);
}

/* Of two with the same priority, the first by name comes first, so that a restart changes nothing.
 */
static void insert_by_rank(struct vhost *vhost, struct policy *policy)
{
    struct list *place = vhost->policies.previous;
    for (; place != &vhost->policies; place = place->previous) {
        const struct policy_declaration *other =
            &CONTAINER_OF(place, struct policy, link)->declared;
        if (other->priority > policy->declared.priority ||
            (other->priority == policy->declared.priority &&
             slice_compare(other->name, policy->declared.name) < 0))
            break;
    }
    list_insert_after(place, &policy->link);
}

static struct policy *new_policy(uint64_t id, const struct policy_declaration *declaration,
                                 struct error *error)
{
    unsigned scopes = scopes_of(declaration->apply_to);
    if (scopes == 0) {
        error_format(error, 0,
                     "it can't apply to '%.*s'; use all, queues, exchanges, classic_queues, "
                     "quorum_queues or streams",
                     SLICE_ARGS(declaration->apply_to));
        return NULL;
    }
    struct regex *regex = regex_new(declaration->pattern, error);
    if (!regex) {
        error_prefix(error, "its pattern");
        return NULL;
    }
    struct policy *policy =
        memory_alloc(sizeof *policy + declaration->name.size + declaration->pattern.size +
                     declaration->apply_to.size + declaration->definition.size);
    *policy = (struct policy){.id = id, .declared = *declaration, .scopes = scopes, .regex = regex};
    uint8_t *cursor = policy->bytes;
    policy->declared.name = slice_copy_to(&cursor, declaration->name);
    policy->declared.pattern = slice_copy_to(&cursor, declaration->pattern);
    policy->declared.apply_to = slice_copy_to(&cursor, declaration->apply_to);
    policy->declared.definition = slice_copy_to(&cursor, declaration->definition);
    return policy;
}

static void install(struct vhost *vhost, struct policy *policy)
{
    insert_by_rank(vhost, policy);
    map_put(&vhost->policies_by_name[policy->declared.is_operator], policy->declared.name, policy);
}

static void withdraw(struct vhost *vhost, struct policy *policy)
{
    list_remove(&policy->link);
    map_remove(&vhost->policies_by_name[policy->declared.is_operator], policy->declared.name);
}

struct policy *policy_add(struct vhost *vhost, uint64_t id,
                          const struct policy_declaration *declaration, struct error *error)
{
    if (policy_find(vhost, declaration->is_operator, declaration->name)) {
        error_format(error, 0, "its name is taken");
        return NULL;
    }
    struct policy *policy = new_policy(id, declaration, error);
    if (policy)
        install(vhost, policy);
    return policy;
}

static void free_all(struct list *policies)
{
    while (!list_is_empty(policies)) {
        struct policy *policy = LIST_POP(policies, struct policy, link);
        regex_free(policy->regex);
        free(policy);
    }
}

static void end_sweep(struct policy_sweep *sweep)
{
    timer_stop(&sweep->vhost->broker->timers, &sweep->next_turn);
    free_all(&sweep->retired);
    free_all(&sweep->retired_meanwhile);
    sweep->vhost->policy_sweep = NULL;
    free(sweep);
}

/* Returns whether the round is complete. A queue may become a remnant, so those come last. */
static bool sweep_some(struct policy_sweep *sweep, size_t left)
{
    struct vhost *vhost = sweep->vhost;
    for (struct exchange *exchange;
         left > 0 && (exchange = map_walk(&vhost->exchanges, &sweep->exchange)); left--)
        vhost_update_exchange(vhost, exchange);
    for (struct queue *queue; left > 0 && (queue = map_walk(&vhost->queues, &sweep->queue)); left--)
        rules_update(queue);
    if (left == 0)
        return false;
    list_for_each(link, &vhost->remnants)
        rules_update(CONTAINER_OF(link, struct queue, owner_link));
    return true;
}

static void begin_round(struct policy_sweep *sweep)
{
    free_all(&sweep->retired);
    list_move_all(&sweep->retired, &sweep->retired_meanwhile);
    sweep->exchange = sweep->queue = (struct map_place){0};
    sweep->needs_another_round = false;
}

static void take_turn(struct timer *timer)
{
    struct policy_sweep *sweep = CONTAINER_OF(timer, struct policy_sweep, next_turn);
    struct broker *broker = sweep->vhost->broker;
    const struct map *by_name = sweep->vhost->policies_by_name;
    size_t work_of_one = WORK_OF_TERMS + by_name[false].count + by_name[true].count;
    bool is_complete = sweep_some(sweep, SWEEP_WORK_PER_TURN / work_of_one + 1);
    if (is_complete && !sweep->needs_another_round) {
        end_sweep(sweep);
        return;
    }
    if (is_complete)
        begin_round(sweep);
    timer_start(&broker->timers, timer, broker->clock->now_ms + 1);
}

/* `retired` may be NULL. */
static void spread_change(struct vhost *vhost, struct policy *retired)
{
    struct policy_sweep *sweep = vhost->policy_sweep;
    bool is_under_way = sweep != NULL;
    if (!is_under_way) {
        sweep = vhost->policy_sweep = memory_alloc(sizeof *sweep);
        *sweep = (struct policy_sweep){.vhost = vhost, .next_turn.fire = take_turn};
        list_init(&sweep->retired);
        list_init(&sweep->retired_meanwhile);
    }
    if (retired)
        list_append(is_under_way ? &sweep->retired_meanwhile : &sweep->retired, &retired->link);
    sweep->needs_another_round = is_under_way;
    if (!is_under_way)
        take_turn(&sweep->next_turn);
}

bool policy_set(struct vhost *vhost, const struct policy_declaration *declaration,
                struct error *error)
{
    if (!store_has_room_for_definitions(vhost->broker->store))
        return error_set_code(error, REFUSED_PRECONDITION,
                              "the disk is full, and takes no more policies");
    size_t count = vhost->policies_by_name[declaration->is_operator].count;
    struct policy *earlier = policy_find(vhost, declaration->is_operator, declaration->name);
    struct policy *policy =
        check(declaration, !earlier && count >= POLICIES_MAX, error)
            ? new_policy(earlier ? earlier->id : store_new_id(vhost->broker->store), declaration,
                         error)
            : NULL;
    if (!policy) {
        error->code = REFUSED_PRECONDITION;
        return error_wrap(error, "invalid " RESOURCE_FORMAT,
                          RESOURCE_ARGS("policy", declaration->name, vhost));
    }
    if (earlier)
        withdraw(vhost, earlier);
    install(vhost, policy);
    definitions_save_policy(vhost, policy);
    spread_change(vhost, earlier);
    return true;
}

bool policy_delete(struct vhost *vhost, bool is_operator, struct slice name)
{
    struct policy *policy = policy_find(vhost, is_operator, name);
    if (!policy)
        return false;
    definitions_erase(vhost->broker, policy->id);
    withdraw(vhost, policy);
    spread_change(vhost, policy);
    return true;
}

void policies_apply(struct vhost *vhost)
{
    sweep_some(&(struct policy_sweep){.vhost = vhost}, SIZE_MAX);
}

void policies_free(struct vhost *vhost)
{
    if (vhost->policy_sweep)
        end_sweep(vhost->policy_sweep);
    free_all(&vhost->policies);
    for (size_t i = 0; i < COUNT_OF(vhost->policies_by_name); i++)
        map_free(&vhost->policies_by_name[i]);
}

struct applied_policies policies_matching(const struct vhost *vhost, enum argument_scope scope,
                                          struct slice name)
{
    struct applied_policies applied = {0};
    list_for_each(link, &vhost->policies) {
        const struct policy *policy = CONTAINER_OF(link, struct policy, link);
        const struct policy **slot =
            policy->declared.is_operator ? &applied.operators : &applied.ordinary;
        if (!*slot && policy->scopes & scope && regex_matches(policy->regex, name))
            *slot = policy;
    }
    return applied;
}

static struct slice definition_of(const struct policy *policy)
{
    return policy ? policy->declared.definition : (struct slice){0};
}

struct term_sources policies_sources(const struct vhost *vhost, enum argument_scope scope,
                                     struct slice name, struct slice arguments)
{
    struct applied_policies applied = policies_matching(vhost, scope, name);
    return (struct term_sources){arguments, definition_of(applied.ordinary),
                                 definition_of(applied.operators)};
}
