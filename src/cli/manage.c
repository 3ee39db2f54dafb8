/* From the words of a command to one of its actions, and the help that its table gives. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/reader.h"
#include "cli/action.h"

static const struct management_command *const commands[] = {
    &status_command,  &health_command,   &queues_command,      &peek_command,
    &redrive_command, &explain_command,  &connections_command, &users_command,
    &vhosts_command,  &policies_command, &definitions_command, &reload_command,
    &cluster_command,
};

static const char closing_help[] =
    "\n"
    "Without those, it finds the broker as the broker finds its data: through stoatmq.yaml or\n"
    "cometmq.yaml here or the installed file, and the environment. On this machine it needs\n"
    "no password.\n"
    "\n"
    "Exits with 0, or with 2 for bad options, 3 if no broker answers, 4 if it refuses, 5 if\n"
    "there is no such thing, 74 if a file can't be read or written, and 78 for bad settings.\n";

static const char *operands_of(const struct action *action)
{
    return action->operands ? action->operands : "";
}

static void put_usage(struct buffer *out, const char *command, const struct action *action)
{
    buffer_printf(out, "  stoatmq %s", command);
    if (action->name)
        buffer_printf(out, " %s", action->name);
    if (action->operands)
        buffer_printf(out, " %s", action->operands);
    buffer_printf(out, "\n      %s\n", action->summary);
}

static int print_help(const struct management_command *command)
{
    struct buffer out = {0};
    unsigned options = TAKES(JSON) | TAKES(HELP);
    put_bytes(&out, SLICE("Usage:\n"));
    for (const struct action *action = command->actions; action->summary; action++) {
        put_usage(&out, command->name, action);
        options |= action->options;
    }
    if (command->remarks)
        buffer_printf(&out, "\n%s\n", command->remarks);
    put_bytes(&out, SLICE("\nOptions:\n"));
    options_put_help(&out, options);
    put_bytes(&out, SLICE("\nWhich broker:\n"));
    options_put_help(&out, COMMON_OPTIONS & ~options);
    printf("%.*s%s", SLICE_ARGS(buffer_slice(&out)), closing_help);
    buffer_free(&out);
    return EXIT_SUCCESS;
}

static int choose_action(struct order *order)
{
    const struct action *actions = order->action = order->command->actions;
    order->operands = order->options.operands;
    const char *word = order_operand(order, 1);
    if (!actions->name || (!word && strcmp(actions->name, "list") == 0))
        return EXIT_SUCCESS;
    for (; word && order->action->name; order->action++) {
        if (strcmp(word, order->action->name) != 0)
            continue;
        if (order->action->run)
            return order_fail(order, EXIT_BAD_OPTIONS, "put %s before the options", word);
        order->operands = (struct words){order->operands.items + 1, order->operands.count - 1};
        return EXIT_SUCCESS;
    }
    struct buffer names = {0};
    for (const struct action *action = actions; action->name; action++)
        buffer_printf(&names, "%s%s",
                      action == actions ? ""
                      : action[1].name  ? ", "
                                        : " or ",
                      action->name);
    order_fail(order, EXIT_BAD_OPTIONS, "say %.*s", SLICE_ARGS(buffer_slice(&names)));
    buffer_free(&names);
    return EXIT_BAD_OPTIONS;
}

/* An empty name would turn the path into that of something else. */
static int check_operands(const struct order *order)
{
    struct reader rest = reader_of(slice_of_text(operands_of(order->action)));
    size_t count = 0;
    for (struct slice name; (name = read_past(&rest, SLICE(" "))).size > 0;) {
        const char *operand = order_operand(order, ++count);
        const char mark[] = {'%', (char)('0' + count), 0};
        bool is_in_path = order->action->path && strstr(order->action->path, mark);
        if (name.data[0] != '[' && (!operand || (is_in_path && !*operand)))
            return order_fail(order, EXIT_BAD_OPTIONS, "%.*s is missing",
                              SLICE_ARGS(slice_trim(name, SLICE("."))));
    }
    if (order->operands.count > count && !strstr(operands_of(order->action), "..."))
        return order_fail(order, EXIT_BAD_OPTIONS, "unexpected argument '%s'",
                          order_operand(order, count + 1));
    return EXIT_SUCCESS;
}

static bool is_text(const struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        if (!slice_is_utf8(slice_of_text(words->items[i])))
            return false;
    return true;
}

/* Much of it goes into JSON. Only the paths of the common options may be any bytes. */
static int check_options(const struct order *order)
{
    const char *stray = options_find(&order->options, ~(order->action->options | COMMON_OPTIONS));
    if (stray)
        return order_fail(order, EXIT_BAD_OPTIONS, "--%s is not for %s", stray,
                          order->action->name ? order->action->name : order->command->name);
    bool is_utf8 = is_text(&order->operands);
    for (size_t id = 0; id < OPTION_JSON; id++)
        is_utf8 &= is_text(&order->options.values[id]);
    return is_utf8 ? EXIT_SUCCESS : order_fail(order, EXIT_BAD_OPTIONS, "an argument is not UTF-8");
}

static int run(struct order *order, int argc, char **argv)
{
    for (const struct action *action = order->command->actions; action->summary; action++)
        if (action->run && argc > 1 && strcmp(argv[1], action->name) == 0)
            return action->run(argc - 1, argv + 1);
    struct error error;
    if (!options_read(&order->options, argc, argv, &error))
        return order_fail(order, EXIT_BAD_OPTIONS, "%s", error.message);
    if (order_option(order, OPTION_HELP))
        return print_help(order->command);
    if (choose_action(order) != EXIT_SUCCESS || check_operands(order) != EXIT_SUCCESS ||
        check_options(order) != EXIT_SUCCESS)
        return EXIT_BAD_OPTIONS;
    return order_carry_out(order);
}

int command_manage(int argc, char **argv)
{
    struct order order = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i]->name) == 0)
            order.command = commands[i];
    assert(order.command);
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
    int status = run(&order, argc, argv);
    order_free(&order);
    return status;
}
