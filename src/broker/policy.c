#include "broker/policy.h"

#include "broker/definitions.h"
#include "broker/refusal.h"
#include "broker/rules.h"

enum {
    TEXT_MAX_BYTES = 4096 /* of a pattern, and of a definition */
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
        const char *name = argument->name + (strncmp(argument->name, "x-", 2) == 0 ? 2 : 0);
        if (argument->scopes & scope && slice_equals(key, slice_of_text(name))) {
            argument_find_problem(argument, field, problem);
            return;
        }
    }
    buffer_printf(problem, "%s can't set it",
                  scope == ARGUMENTS_OF_POLICY ? "a policy" : "an operator policy");
}

static bool check_definition(const struct policy_declaration *declaration, struct error *error)
{
    if (declaration->definition.size == 0)
        return error_set(error, "its definition is empty");
    if (!table_validate(declaration->definition, error))
        return false;
    struct buffer problem = {0};
    struct reader table = reader_of(declaration->definition);
    struct slice key = {0};
    for (struct field field; problem.size == 0 && table_next(&table, &key, &field);)
        find_problem(key, field,
                     declaration->is_operator ? ARGUMENTS_OF_OPERATOR_POLICY : ARGUMENTS_OF_POLICY,
                     &problem);
    bool ok = problem.size == 0 ||
              error_set(error, "'%.*s': %.*s", SLICE_ARGS(key), SLICE_ARGS(buffer_slice(&problem)));
    buffer_free(&problem);
    return ok;
}

static struct policy *find(const struct vhost *vhost, bool is_operator, struct slice name,
                           size_t *count)
{
    struct policy *found = NULL;
    *count = 0;
    list_for_each(link, &vhost->policies) {
        struct policy *policy = CONTAINER_OF(link, struct policy, link);
        if (policy->declared.is_operator != is_operator)
            continue;
        ++*count;
        if (slice_equals(policy->declared.name, name))
            found = policy;
    }
    return found;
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

struct policy *policy_add(struct vhost *vhost, uint64_t id,
                          const struct policy_declaration *declaration, struct error *error)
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
    insert_by_rank(vhost, policy);
    return policy;
}

static void free_policy(struct policy *policy)
{
    list_remove(&policy->link);
    regex_free(policy->regex);
    free(policy);
}

/* Terms point into it until they have been worked out again. */
static void retire(struct vhost *vhost, struct policy *policy)
{
    if (policy)
        list_remove(&policy->link);
    policies_apply(vhost);
    if (policy)
        free_policy(policy);
}

bool policy_set(struct vhost *vhost, const struct policy_declaration *declaration,
                struct error *error)
{
    size_t count;
    struct policy *earlier = find(vhost, declaration->is_operator, declaration->name, &count);
    struct policy *policy =
        check(declaration, !earlier && count >= POLICIES_MAX, error)
            ? policy_add(vhost, earlier ? earlier->id : store_new_id(vhost->broker->store),
                         declaration, error)
            : NULL;
    if (!policy) {
        error->code = REFUSED_PRECONDITION;
        return error_wrap(error, "invalid " RESOURCE_FORMAT,
                          RESOURCE_ARGS("policy", declaration->name, vhost));
    }
    definitions_save_policy(vhost, policy);
    retire(vhost, earlier);
    return true;
}

bool policy_delete(struct vhost *vhost, bool is_operator, struct slice name)
{
    size_t count;
    struct policy *policy = find(vhost, is_operator, name, &count);
    if (!policy)
        return false;
    definitions_erase(vhost->broker, policy->id);
    retire(vhost, policy);
    return true;
}

void policies_apply(struct vhost *vhost)
{
    map_for_each(struct exchange, exchange, &vhost->exchanges)
        vhost_update_exchange(vhost, exchange);
    map_for_each(struct queue, queue, &vhost->queues)
        rules_update(queue);
    list_for_each(link, &vhost->remnants)
        rules_update(CONTAINER_OF(link, struct queue, owner_link));
}

void policies_free(struct vhost *vhost)
{
    list_for_each(link, &vhost->policies)
        free_policy(CONTAINER_OF(link, struct policy, link));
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
