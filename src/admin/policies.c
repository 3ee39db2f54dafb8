#include "admin/policies.h"

#include "admin/endpoints.h"
#include "admin/listing.h"
#include "admin/table_json.h"
#include "broker/arguments.h"
#include "http/authorization.h"

/* The lower limit wins, where a negative one is none. Otherwise the operator does. */
static bool prevails(struct slice key, struct field ordinary, struct field operators)
{
    return ordinary.kind == FIELD_INTEGER && !slice_equals(key, SLICE("queue-version")) &&
           (uint64_t)field_integer(ordinary) < (uint64_t)field_integer(operators);
}

static void put_effective_definition(struct buffer *json, struct applied_policies applied)
{
    struct slice ordinary = applied.ordinary ? applied.ordinary->declared.definition : SLICE("");
    struct slice operators = applied.operators ? applied.operators->declared.definition : SLICE("");
    struct slice key;
    struct field field;
    struct field rival;
    json_put_opening(json, "effective_policy_definition", '{');
    for (struct reader entries = reader_of(ordinary); table_next(&entries, &key, &field);) {
        bool is_overruled = table_find(operators, key, &rival) && !prevails(key, field, rival);
        json_put_key(json, key);
        json_put_field(json, NULL, is_overruled ? rival : field);
    }
    for (struct reader entries = reader_of(operators); table_next(&entries, &key, &field);) {
        if (table_find(ordinary, key, &rival))
            continue;
        json_put_key(json, key);
        json_put_field(json, NULL, field);
    }
    put_u8(json, '}');
}

static void put_name(struct buffer *json, const char *member, const struct policy *policy)
{
    if (policy)
        json_put_string(json, member, policy->declared.name);
    else
        json_put_text(json, member, NULL);
}

void policies_put_applied(struct buffer *json, const struct queue *queue)
{
    struct applied_policies applied = {0};
    if (!is_reply_queue_name(queue->name))
        applied =
            policies_matching(queue->vhost, arguments_queue_scope(queue->arguments), queue->name);
    put_name(json, "policy", applied.ordinary);
    put_name(json, "operator_policy", applied.operators);
    put_effective_definition(json, applied);
}

const struct endpoint policies_endpoints[] = {
    {0},
};
