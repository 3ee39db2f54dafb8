/* `keycloak check`. */
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "cli/checkup.h"
#include "cli/commands.h"
#include "cli/settings.h"

static void print_help(void)
{
    printf(
        "Usage: stoatmq keycloak check [OPTION]...\n"
        "\n"
        "Asks Keycloak for a token and for each realm's events, logs in to each route's broker,\n"
        "and prints what to fix. The broker may be running or not; its data is not touched.\n"
        "\n"
        "Options:\n"
        "      --send           also send each route an event of the type STOATMQ_CHECK,\n"
        "                       which is the only way to try its "
        "destination\n" SETTINGS_OPTIONS_HELP "\n"
        "Exits with 0, with 1 if something needs fixing, or with 78 for bad settings.\n");
}

static void check_chain(struct checkup *checkup, bool sends)
{
    const struct route_plans *plans = &checkup->setup->plans;
    bool polls = checkup->setup->config->keycloak.url[0];
    bool has_routes = route_plans_count(plans) > 0;
    if (polls)
        checkup_keycloak(checkup);
    else
        checkup_report(checkup, has_routes ? FINDING_NOTE : FINDING_FAULT,
                       "keycloak.url is not set, so events can come only by the webhook");
    for (size_t i = 0; i < route_plans_count(plans); i++)
        checkup_route(checkup, route_plans_at(plans, i), sends);
    if (!has_routes)
        checkup_report(checkup, FINDING_NOTE,
                       "there are no routes, so events go only to the exchange stoatmq.keycloak");
    else if (!sends)
        checkup_report(checkup, FINDING_NOTE, "destinations are tried only with --send");
}

static int check(const struct config_sources *sources, bool sends)
{
    struct setup setup;
    if (!load_setup(&setup, sources, NULL))
        return EX_CONFIG;
    struct checkup checkup = {.setup = &setup};
    struct error error;
    bool is_open = command_loop_open(&checkup.loop, &error);
    if (is_open) {
        check_chain(&checkup, sends);
        command_loop_close(&checkup.loop);
    } else {
        fprintf(stderr, "stoatmq: %s\n", error.message);
    }
    setup_free(&setup);
    return is_open && checkup.fault_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check_quietly(const struct config_sources *sources)
{
    return check(sources, false);
}

static int check_by_sending(const struct config_sources *sources)
{
    return check(sources, true);
}

static int ask_for_action(const struct config_sources *sources)
{
    (void)sources;
    fprintf(stderr, "stoatmq keycloak: give check; see stoatmq keycloak --help\n");
    return EX_USAGE;
}

int command_keycloak(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "check") != 0)
        return argc > 1 && argv[1][0] == '-'
                   ? run_with_sources(argc, argv, print_help, ask_for_action)
                   : ask_for_action(NULL);
    bool sends = remove_flag(&argc, argv, "--send");
    return run_with_sources(argc - 1, argv + 1, print_help,
                            sends ? check_by_sending : check_quietly);
}
