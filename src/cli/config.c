/* `config check`, `config show` and `config reference`. */
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "config/reference.h"

static void print_help(void)
{
    printf("Usage: stoatmq config check|show|reference [OPTION]...\n"
           "\n"
           "  check      reads the settings, users and certificates as a start would, and reports\n"
           "             every problem. It opens no port and writes no file.\n"
           "  show       prints each value and where it came from. Secrets are hidden.\n"
           "  reference  prints every setting with its default and its meaning, as Markdown.\n"
           "\n"
           "Options:\n" SETTINGS_OPTIONS_HELP "\n"
           "Exits with 0, or with 78 for bad settings.\n");
}

static int print(struct buffer *text)
{
    bool is_written =
        fwrite(text->data, 1, text->size, stdout) == text->size && fflush(stdout) == 0;
    buffer_free(text);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check(const struct config_sources *sources)
{
    struct setup setup;
    if (!load_setup(&setup, sources, NULL))
        return EX_CONFIG;
    setup_free(&setup);
    puts("The configuration is valid.");
    return EXIT_SUCCESS;
}

/* It lists sound settings even if a certificate is not, since that is when one wants to see them.
 */
static int show(const struct config_sources *sources)
{
    struct setup setup;
    struct buffer listing = {0};
    bool is_valid = load_setup(&setup, sources, &listing);
    setup_free(&setup);
    int status = listing.size > 0 ? print(&listing) : EXIT_SUCCESS;
    return is_valid ? status : EX_CONFIG;
}

static int print_reference(const struct config_sources *sources)
{
    (void)sources;
    struct buffer page = {0};
    config_put_reference(&page);
    return print(&page);
}

static int ask_for_action(const struct config_sources *sources)
{
    (void)sources;
    fprintf(stderr, "stoatmq config: give check, show or reference; see stoatmq config --help\n");
    return EX_USAGE;
}

int command_config(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(const struct config_sources *sources);
    } actions[] = {{"check", check}, {"show", show}, {"reference", print_reference}};
    for (size_t i = 0; argc > 1 && i < COUNT_OF(actions); i++)
        if (strcmp(argv[1], actions[i].name) == 0)
            return run_with_sources(argc - 1, argv + 1, print_help, actions[i].run);
    return argc > 1 && argv[1][0] == '-' ? run_with_sources(argc, argv, print_help, ask_for_action)
                                         : ask_for_action(NULL);
}
