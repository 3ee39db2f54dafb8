/* The commands that work on a store's files: `store verify`, `store repair` and `backup`. */
#include <getopt.h>
#include <stdlib.h>
#include <sysexits.h>

#include "cli/commands.h"
#include "config/config.h"
#include "maintenance/tools.h"

#define OPTIONS_HELP                                                                           \
    "Options:\n"                                                                               \
    "  -c, --config FILE   find the store through the broker's settings; may be repeated\n"    \
    "                      (default: the file that a start would read, and the environment)\n" \
    "  -d, --data-dir DIR  use the store whose wal/ and meta/ are in DIR instead\n"            \
    "  -h, --help          show this text\n"                                                   \
    "\n"

#define STATUS_HELP "2 for bad options,\nand 78 for bad settings.\n"

enum {
    /* For a repair that is given no settings. */
    DEFAULT_SEGMENT_BYTES = 64 * MIB
};

static const char store_help[] =
    "Usage: stoatmq store verify [OPTION]... [DIR]\n"
    "       stoatmq store repair [OPTION]... [DIR]\n"
    "\n"
    "Both need the broker to be stopped. DIR is short for --data-dir DIR.\n"
    "\n"
    "  verify  reads the whole store and changes nothing. It names the file and offset of\n"
    "          any damage, and the queues that lose messages by it.\n"
    "  repair  rewrites a damaged store with all that can be read, lists what can't, and\n"
    "          keeps the damaged files aside. It needs as much free space as the live\n"
    "          messages take. If it is interrupted, run it again.\n"
    "\n" OPTIONS_HELP
    "Exits with 0 if the store is sound or repaired, 1 for damage or failure, " STATUS_HELP;

static const char backup_help[] =
    "Usage: stoatmq backup [OPTION]... DESTINATION\n"
    "\n"
    "Copies the store of a running or stopped broker into DESTINATION, a new or empty\n"
    "directory, and verifies the copy. It has every message that was confirmed before\n"
    "the start and not acknowledged by the end. To restore it, use it as the broker's\n"
    "data directory.\n"
    "\n" OPTIONS_HELP "Exits with 0 for a sound copy, 1 for damage or failure, " STATUS_HELP;

enum tool {
    TOOL_VERIFY,
    TOOL_REPAIR,
    TOOL_BACKUP,
};

static const char *const tool_names[] = {"store verify", "store repair", "backup"};

struct request {
    enum tool tool;
    const char **config_paths;
    size_t config_count;
    const char *data_dir;
    const char *destination;
    bool wants_help;
};

static bool take_arguments(struct request *request, int argc, char **argv, struct error *error)
{
    const char **place = request->tool == TOOL_BACKUP ? &request->destination : &request->data_dir;
    if (optind < argc && !*place)
        *place = argv[optind++];
    if (optind < argc)
        return error_set(error, "unexpected argument '%s'", argv[optind]);
    if (request->tool == TOOL_BACKUP && !request->destination)
        return error_set(error, "name the directory to copy into");
    if ((request->data_dir && !*request->data_dir) || (*place && !**place))
        return error_set(error, "the name of a directory can't be empty");
    return true;
}

static bool read_options(struct request *request, int argc, char **argv, struct error *error)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"data-dir", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":c:d:h", options, NULL)) != -1;) {
        if (option == 'c')
            request->config_paths[request->config_count++] = optarg;
        else if (option == 'd')
            request->data_dir = optarg;
        else if (option == 'h')
            request->wants_help = true;
        else if (option == ':')
            return error_set(error, "%s needs a value", argv[optind - 1]);
        else if (optopt)
            return error_set(error, "there is no option -%c", optopt);
        else
            return error_set(error, "there is no option %s", argv[optind - 1]);
    }
    return request->wants_help || take_arguments(request, argc, argv, error);
}

/* A directory that is named holds all of its store, or the settings' paths would lead a run on a
 * backup into the broker's own files. */
static void locate(struct tool_run *run, struct disk *disk, const char *data_dir,
                   const struct config *config)
{
    run->data_dir = data_dir ? data_dir : config->database.data_dir;
    layout_init(&run->layout, disk, run->data_dir, data_dir ? NULL : config->durable.path,
                data_dir ? NULL : config->meta.path);
    run->layout.segment_size_bytes =
        config ? config->database.wal_segment_size_bytes : DEFAULT_SEGMENT_BYTES;
}

static int run_tool(const struct request *request, const struct config *config)
{
    struct disk disk = disk_of_system();
    struct tool_run run = {0};
    struct error error;
    locate(&run, &disk, request->data_dir, config);
    progress_init(&run.progress, stderr);
    bool ok = request->tool == TOOL_VERIFY   ? tool_verify(&run, &error)
              : request->tool == TOOL_REPAIR ? tool_repair(&run, &error)
                                             : tool_backup(&run, request->destination, &error);
    progress_clear(&run.progress);
    printf("%.*s", SLICE_ARGS(buffer_slice(&run.out)));
    fflush(stdout);
    if (!ok)
        fprintf(stderr, "stoatmq %s: %s\n", tool_names[request->tool], error.message);
    buffer_free(&run.out);
    layout_free(&run.layout);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int serve_request(const struct request *request)
{
    if (request->data_dir && request->config_count == 0)
        return run_tool(request, NULL);
    struct config *config = load_settings(request->config_paths, request->config_count);
    if (!config)
        return EX_CONFIG;
    int status = run_tool(request, config);
    config_free(config);
    return status;
}

static int run_command(enum tool tool, int argc, char **argv)
{
    struct request request = {.tool = tool};
    request.config_paths = memory_alloc((size_t)argc * sizeof *request.config_paths);
    struct error error;
    int status = EXIT_SUCCESS;
    if (!read_options(&request, argc, argv, &error)) {
        fprintf(stderr, "stoatmq %s: %s; see stoatmq %s --help\n", tool_names[tool], error.message,
                tool_names[tool]);
        status = EXIT_BAD_OPTIONS;
    } else if (request.wants_help) {
        fputs(tool == TOOL_BACKUP ? backup_help : store_help, stdout);
    } else {
        status = serve_request(&request);
    }
    free(request.config_paths);
    return status;
}

int command_store(int argc, char **argv)
{
    const char *action = argc > 1 ? argv[1] : "";
    if (strcmp(action, "verify") == 0)
        return run_command(TOOL_VERIFY, argc - 1, argv + 1);
    if (strcmp(action, "repair") == 0)
        return run_command(TOOL_REPAIR, argc - 1, argv + 1);
    if (strcmp(action, "--help") == 0 || strcmp(action, "-h") == 0) {
        fputs(store_help, stdout);
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "stoatmq store: say verify or repair; see stoatmq store --help\n");
    return EXIT_BAD_OPTIONS;
}

int command_backup(int argc, char **argv)
{
    return run_command(TOOL_BACKUP, argc, argv);
}
