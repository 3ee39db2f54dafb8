/* `policies`. */
#include <stdlib.h>

#include "cli/lists.h"

#define POLICY_SUBJECT "%opolicy '%1' in " VHOST_SUBJECT

static const struct column policy_columns[] = {
    {"vhost", "vhost", FORM_TEXT},
    {"name", "name", FORM_TEXT},
    {"pattern", "pattern", FORM_TEXT},
    {"apply-to", "apply-to", FORM_TEXT},
    {"priority", "priority", FORM_COUNT},
    {"definition", "definition", FORM_TEXT},
    {0},
};

/* A JSON object is what rabbitmqctl takes. */
static int add_to_definition(struct order *order, json_t *definition, const char *word)
{
    if (word[0] != '{')
        return order_set_pair(order, definition, word, '=');
    json_error_t fault;
    json_t *keys = json_loads(word, 0, &fault);
    if (!keys)
        return order_fail(order, EXIT_BAD_OPTIONS, "the definition is not JSON: %s", fault.text);
    json_object_update_new(definition, keys);
    return EXIT_SUCCESS;
}

static int describe_policy(struct order *order)
{
    const char *text = order_option(order, OPTION_PRIORITY);
    json_t *priority = json_loads(text ? text : "0", JSON_DECODE_ANY, NULL);
    json_t *definition = memory_check(json_object());
    json_object_set_new(order->fields, "priority", priority);
    json_object_set_new(order->fields, "definition", definition);
    order_set_text(order, "pattern", order_operand(order, 2));
    order_set_text(order, "apply-to", order_option(order, OPTION_APPLY_TO));
    if (!json_is_integer(priority))
        return order_fail(order, EXIT_BAD_OPTIONS, "--priority is '%s'; use an integer", text);
    int status = EXIT_SUCCESS;
    for (size_t i = 2; i < order->operands.count && status == EXIT_SUCCESS; i++)
        status = add_to_definition(order, definition, order->operands.items[i]);
    return status;
}

const struct management_command policies_command = {
    "policies",
    ACTIONS({"list", "[TEXT]", "Lists the policies, or those with TEXT in their names.",
             TAKES(VHOST) | TAKES(OPERATOR) | TAKES(SORT), .path = "%opolicies%V",
             .subject = VHOST_SUBJECT, .views = VIEWS({.columns = policy_columns}),
             .prepare = list_prepare, .conclude = list_narrow},
            {"set", "NAME PATTERN KEY=VALUE...",
             "Adds or replaces a policy, for the names that the regular expression matches.",
             TAKES(VHOST) | TAKES(OPERATOR) | TAKES(PRIORITY) | TAKES(APPLY_TO), "PUT",
             "%opolicies/%v/%1", VHOST_SUBJECT, .done = "Set " POLICY_SUBJECT ".",
             .prepare = describe_policy},
            {"clear", "NAME", "Deletes it.", TAKES(VHOST) | TAKES(OPERATOR), "DELETE",
             "%opolicies/%v/%1", POLICY_SUBJECT, .done = "Cleared " POLICY_SUBJECT "."}),
    "For example: stoatmq policies set capped '^jobs\\.' max-length=1000 overflow=reject-publish\n"
    "A VALUE that is JSON keeps its type. A JSON object may take the place of the pairs.",
};
