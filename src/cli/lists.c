#include "cli/lists.h"

#include <stdlib.h>

static int add_sorting(struct order *order, const struct column *columns, const char *heading)
{
    struct buffer headings = {0};
    const struct column *column = columns;
    for (; column->heading && strcasecmp(column->heading, heading) != 0; column++)
        buffer_printf(&headings, "%s%s", column == columns ? "" : ", ", column->heading);
    if (!column->heading)
        order_fail(order, EXIT_BAD_OPTIONS, "--sort is '%s'; use one of %.*s", heading,
                   SLICE_ARGS(buffer_slice(&headings)));
    buffer_free(&headings);
    order_add_parameter(order, "sort", column->field);
    if (column->form >= FORM_COUNT && column->form != FORM_SINCE)
        order_add_parameter(order, "sort_reverse", "true");
    return column->heading ? EXIT_SUCCESS : EXIT_BAD_OPTIONS;
}

static bool is_narrowed(const struct order *order)
{
    return order_operand(order, 1) || order_option(order, OPTION_STUCK);
}

int list_prepare(struct order *order)
{
    const struct column *columns = order->action->views->columns;
    const char *heading = order_option(order, OPTION_SORT);
    order_add_parameter(order, "name", order_operand(order, 1));
    order_add_parameter(order, "stuck", order_option(order, OPTION_STUCK) ? "true" : NULL);
    if (order_option(order, OPTION_JSON)) {
        order->skips_parsing = !is_narrowed(order);
    } else {
        order_add_parameter(order, "columns", columns->field);
        for (const struct column *column = columns + 1; column->heading; column++)
            buffer_printf(&order->query, ",%s", column->field);
    }
    return heading ? add_sorting(order, columns, heading) : EXIT_SUCCESS;
}

static bool is_wanted(const struct order *order, const json_t *item)
{
    const char *text = order_operand(order, 1);
    const char *name = json_string_value(json_object_get(item, "name"));
    return (!text || (name && strcasestr(name, text))) &&
           (!order_option(order, OPTION_STUCK) ||
            json_is_string(json_object_get(item, "stuck_reason")));
}

int list_narrow(struct order *order)
{
    if (!is_narrowed(order))
        return EXIT_SUCCESS;
    json_t *kept = memory_check(json_array());
    for (size_t i = 0; i < json_array_size(order->json); i++)
        if (is_wanted(order, json_array_get(order->json, i)))
            json_array_append(kept, json_array_get(order->json, i));
    order_replace_answer(order, kept);
    return EXIT_SUCCESS;
}
