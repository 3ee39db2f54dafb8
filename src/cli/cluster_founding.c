/* `cluster bootstrap` and `cluster promote`, which work on a stopped node and on etcd. */
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/loop.h"
#include "cli/settings.h"
#include "cluster/founding.h"

#define STATUS_HELP "\nExits with 0 if it is done, 1 if not, and 78 for bad settings.\n"

enum {
    ETCD_TIMEOUT_MS = 5000
};

enum deed {
    DEED_BOOTSTRAP,
    DEED_WARN,
    DEED_PROMOTE,
};

struct founding {
    struct command_loop loop;
    struct etcd etcd;
    struct home home;
    struct view view;
    bool is_answered;
    bool has_view;
    struct error error;
};

static void on_answer(struct etcd *etcd, const json_t *answer, const struct error *failure)
{
    struct founding *founding = CONTAINER_OF(etcd, struct founding, etcd);
    if (failure)
        founding->error = *failure;
    founding->has_view =
        answer && view_read(&founding->view, etcd->config, answer, &founding->error);
    founding->is_answered = true;
}

static bool await_view(struct founding *founding)
{
    founding->is_answered = false;
    while (!command_loop_wait(&founding->loop, &founding->is_answered, ETCD_TIMEOUT_MS))
        continue;
    return founding->has_view || error_wrap(&founding->error, "etcd");
}

static bool look(struct founding *founding)
{
    for (size_t left = founding->etcd.config->etcd.count; left > 0; left--) {
        view_ask(&founding->etcd);
        if (await_view(founding))
            return true;
    }
    return false;
}

static bool take_badge(struct founding *founding)
{
    struct cluster_state state;
    if (!founding_prepare(&founding->home, &founding->view, founding->etcd.config, &state,
                          &founding->error))
        return false;
    view_change_state(&founding->etcd, &founding->view, &state, NULL);
    return (await_view(founding) || look(founding)) &&
           (badges_equal(&founding->view.state.in_sync, &state.in_sync) ||
            error_set(&founding->error, "etcd didn't take the change; run the command again"));
}

static bool promote(struct founding *founding, bool is_forced)
{
    struct buffer warning = {0};
    bool ok = founding_check_promotion(&founding->home, &founding->view, founding->etcd.config,
                                       &warning, &founding->error);
    printf("%.*s", SLICE_ARGS(buffer_slice(&warning)));
    fflush(stdout);
    buffer_free(&warning);
    return ok && (is_forced ? take_badge(founding)
                            : error_set(&founding->error, "nothing has changed; to accept that "
                                                          "loss, add --force"));
}

static bool act(struct founding *founding, const struct config *config, enum deed deed)
{
    struct disk disk = disk_of_system();
    struct logger logger = {.fd = STDERR_FILENO, .level = LOGGER_WARN, .format = LOGGER_PLAIN};
    struct store_options options = store_options_of(config);
    options.disk = &disk;
    options.logger = &logger;
    bool ok =
        home_lock(&founding->home, &options, &founding->error) && look(founding) &&
        (deed == DEED_BOOTSTRAP ? founding_check_bootstrap(&founding->home, &founding->view,
                                                           &config->cluster, &founding->error) &&
                                      take_badge(founding)
                                : promote(founding, deed == DEED_PROMOTE));
    home_close(&founding->home);
    return ok;
}

static bool connect_and_act(struct founding *founding, const struct setup *setup, enum deed deed)
{
    if (!cluster_is_configured(&setup->config->cluster))
        return error_set(&founding->error, "the settings have no cluster.etcd");
    if (!command_loop_open(&founding->loop, &founding->error))
        return false;
    founding->etcd = (struct etcd){.config = &setup->config->cluster,
                                   .tls = setup->cluster_certificates.etcd,
                                   .network = &founding->loop.network,
                                   .timeout_ms = ETCD_TIMEOUT_MS,
                                   .on_answer = on_answer};
    bool ok = act(founding, setup->config, deed);
    etcd_close(&founding->etcd);
    command_loop_close(&founding->loop);
    return ok;
}

static int run(const struct config_sources *sources, enum deed deed)
{
    struct setup setup;
    if (!load_setup(&setup, sources, NULL))
        return EX_CONFIG;
    struct founding *founding = memory_zalloc(sizeof *founding);
    bool ok = connect_and_act(founding, &setup, deed);
    if (ok) {
        printf("The data of '%s' is now the cluster's. Start that node, and the others.\n",
               setup.config->cluster.node);
    } else {
        struct buffer line = {0};
        logger_put_escaped(&line, slice_of_text(founding->error.message), LOGGER_PLAIN);
        fprintf(stderr, "stoatmq cluster %s: %.*s\n",
                deed == DEED_BOOTSTRAP ? "bootstrap" : "promote", SLICE_ARGS(buffer_slice(&line)));
        buffer_free(&line);
    }
    free(founding);
    setup_free(&setup);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_bootstrap_help(void)
{
    printf("Usage: stoatmq cluster bootstrap [--config FILE]... [--set KEY=VALUE]...\n"
           "\n"
           "Founds a cluster in etcd, with this node's data, be that empty or a single broker's.\n"
           "Run it once, on one node, while that is stopped.\n"
           "\n"
           "Options:\n" SETTINGS_OPTIONS_HELP STATUS_HELP);
}

static void print_promote_help(void)
{
    printf("Usage: stoatmq cluster promote [--force] [--config FILE]... [--set KEY=VALUE]...\n"
           "\n"
           "For when no node of the in-sync set can come back, or etcd is lost: makes this\n"
           "stopped node the only one in the set. Confirmed messages that it lacks are lost.\n"
           "\n"
           "Options:\n"
           "      --force          do it; otherwise it only says what may be "
           "lost\n" SETTINGS_OPTIONS_HELP STATUS_HELP);
}

static int run_bootstrap(const struct config_sources *sources)
{
    return run(sources, DEED_BOOTSTRAP);
}

static int run_warning(const struct config_sources *sources)
{
    return run(sources, DEED_WARN);
}

static int run_promotion(const struct config_sources *sources)
{
    return run(sources, DEED_PROMOTE);
}

int command_cluster_bootstrap(int argc, char **argv)
{
    return run_with_sources(argc, argv, print_bootstrap_help, run_bootstrap);
}

int command_cluster_promote(int argc, char **argv)
{
    bool is_forced = remove_flag(&argc, argv, "--force");
    return run_with_sources(argc, argv, print_promote_help,
                            is_forced ? run_promotion : run_warning);
}
