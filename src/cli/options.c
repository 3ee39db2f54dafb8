#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"

enum {
    LONG_OPTION_BASE = 256, /* above any letter */
    HELP_INDENT = 28,
};

static const struct {
    const char *name;
    const char *value; /* NULL for a flag */
    const char *help;
    char letter;
    bool is_number;
} rows[OPTION_END] = {
    [OPTION_VHOST] = {"vhost", "NAME",
                      .help = "the virtual host (default: all for lists and definitions, else /)",
                      .letter = 'p'},
    [OPTION_STUCK] = {"stuck", NULL, .help = "list only the queues that aren't draining"},
    [OPTION_SORT] = {"sort", "COLUMN", .help = "sort the list by a heading; numbers go down"},
    [OPTION_IF_EMPTY] = {"if-empty", NULL, .help = "delete it only if it has no messages"},
    [OPTION_IF_UNUSED] = {"if-unused", NULL, .help = "delete it only if it has no consumers"},
    [OPTION_OFFSET] = {"offset", "N", .help = "pass over the first N messages", .is_number = true},
    [OPTION_COUNT] = {"count", "N", .help = "show N messages (default: 20)", .letter = 'n',
                      .is_number = true},
    [OPTION_TRUNCATE] = {"truncate", "BYTES",
                         .help = "cut each body short (default: 1000, or 1 MiB with --json)",
                         .is_number = true},
    [OPTION_ALL] = {"all", NULL, .help = "every message, instead of those with the IDs"},
    [OPTION_HEADER] = {"header", "NAME:VALUE", .help = "a header of the message; may be repeated",
                       .letter = 'H'},
    [OPTION_REASON] = {"reason", "TEXT", .help = "what the client is told when it is closed"},
    [OPTION_NO_PASSWORD] = {"no-password", NULL,
                            .help = "for a user who logs in with a certificate"},
    [OPTION_DESCRIPTION] = {"description", "TEXT", .help = "what the virtual host is for"},
    [OPTION_QUEUE_TYPE] = {"queue-type", "TYPE", .help = "its default: classic, quorum or stream"},
    [OPTION_PRIORITY] = {"priority", "N",
                         .help = "of the policies that match, the highest counts (default: 0)"},
    [OPTION_APPLY_TO] = {"apply-to", "KIND",
                         .help =
                             "all, exchanges, queues, classic_queues, quorum_queues or streams"},
    [OPTION_OPERATOR] = {"operator", NULL, .help = "work on the operator policies"},
    [OPTION_FROM] = {"from", "URL", .help = "the broker to move from"},
    [OPTION_FROM_PASSWORD_FILE] = {"from-password-file", "FILE",
                                   .help = "its password (default: $" FROM_PASSWORD_VARIABLE
                                           ", or ask)"},
    [OPTION_FROM_CA] = {"from-ca", "FILE",
                        .help = "trust these authorities for it, instead of the system's"},
    [OPTION_ONLY] = {"only", "PART", .help = "move only the definitions, or only the messages"},
    [OPTION_DRY_RUN] = {"dry-run", NULL, .help = "say what would happen, and change nothing"},
    [OPTION_JSON] = {"json", NULL, .help = "print the API's answer, for a script"},
    [OPTION_HELP] = {"help", NULL, .help = "show this text", .letter = 'h'},
    [OPTION_CONFIG] = {"config", "FILE",
                       .help = "find the broker on this machine through its settings",
                       .letter = 'c'},
    [OPTION_DATA_DIR] = {"data-dir", "DIR", .help = "or by its data directory", .letter = 'd'},
    [OPTION_URL] = {"url", "URL", .help = "or reach one at http[s]://HOST[:PORT]"},
    [OPTION_USER] = {"user", "NAME", .help = "log in there as NAME (default: guest)",
                     .letter = 'u'},
    [OPTION_PASSWORD_FILE] = {"password-file", "FILE",
                              .help =
                                  "with this password (default: $" PASSWORD_VARIABLE ", or ask)"},
    [OPTION_CA] = {"ca", "FILE", .help = "trust these authorities, instead of the system's"},
    [OPTION_CERT] = {"cert", "FILE",
                     .help = "show this certificate, with its key in the same file"},
    [OPTION_TIMEOUT] = {"timeout", "SECONDS",
                        .help = "give up when an answer takes this long (default: 60)",
                        .is_number = true},
};

static void add_word(struct words *words, const char *word)
{
    words->items = memory_realloc(words->items, (words->count + 1) * sizeof *words->items);
    words->items[words->count++] = word;
}

static enum option_id id_of(int code)
{
    enum option_id id = 0;
    while (id < OPTION_END && code != LONG_OPTION_BASE + (int)id && code != rows[id].letter)
        id++;
    return id;
}

/* No value is repeated: it may be a password. */
static bool complain(int code, const char *word, struct error *error)
{
    if (code == ':')
        return error_set(error, "%s needs a value", word);
    if (optopt >= LONG_OPTION_BASE)
        return error_set(error, "--%s takes no value", rows[id_of(optopt)].name);
    if (optopt)
        return error_set(error, "there is no option -%c", optopt);
    return error_set(error, "there is no option %.*s", (int)strcspn(word, "="), word);
}

static bool take(struct options *options, enum option_id id, struct error *error)
{
    uint64_t number;
    add_word(&options->values[id], optarg ? optarg : "");
    if (optarg && !*optarg && id != OPTION_DESCRIPTION)
        return error_set(error, "--%s can't be empty", rows[id].name);
    return !optarg || !rows[id].is_number ||
           decimal_parse_clamped(slice_of_text(optarg), &number) ||
           error_set(error, "--%s is '%s'; use a whole number", rows[id].name, optarg);
}

/* getopt takes any start of a name, and so would read `--password SECRET` as a file's name. */
static bool is_spelled_out(enum option_id id, char **argv, struct error *error)
{
    const char *word = argv[optind - (optarg && optarg == argv[optind - 1] ? 2 : 1)];
    size_t size = strcspn(word, "=");
    return size == strlen("--") + strlen(rows[id].name) ||
           error_set(error, "there is no option %.*s", (int)size, word);
}

bool options_read(struct options *options, int argc, char **argv, struct error *error)
{
    enum {
        OPERAND = 1 /* by the leading dash of `letters` */
    };
    struct option names[OPTION_END + 1] = {0};
    char letters[2 * OPTION_END] = "-:";
    for (int id = 0; id < OPTION_END; id++) {
        names[id] =
            (struct option){rows[id].name, rows[id].value != NULL, NULL, LONG_OPTION_BASE + id};
        if (rows[id].letter)
            snprintf(strchr(letters, 0), sizeof "x:", "%c%s", rows[id].letter,
                     rows[id].value ? ":" : "");
    }
    *options = (struct options){0};
    for (int code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;) {
        enum option_id id = id_of(code);
        if (code == OPERAND)
            add_word(&options->operands, optarg);
        else if (id == OPTION_END)
            return complain(code, argv[optind - 1], error);
        else if ((code >= LONG_OPTION_BASE && !is_spelled_out(id, argv, error)) ||
                 !take(options, id, error))
            return false;
    }
    while (optind < argc)
        add_word(&options->operands, argv[optind++]);
    return true;
}

void options_free(struct options *options)
{
    for (size_t id = 0; id < OPTION_END; id++)
        free(options->values[id].items);
    free(options->operands.items);
}

const char *option_value(const struct options *options, enum option_id id)
{
    const struct words *values = &options->values[id];
    return values->count > 0 ? values->items[values->count - 1] : NULL;
}

const char *options_find(const struct options *options, unsigned set)
{
    for (size_t id = 0; id < OPTION_END; id++)
        if (set & 1U << id && options->values[id].count > 0)
            return rows[id].name;
    return NULL;
}

void options_put_help(struct buffer *out, unsigned set)
{
    for (size_t id = 0; id < OPTION_END; id++) {
        if (!(set & 1U << id))
            continue;
        size_t start = out->size;
        if (rows[id].letter)
            buffer_printf(out, "  -%c, ", rows[id].letter);
        buffer_printf(out, "%s--%s %s", rows[id].letter ? "" : "      ", rows[id].name,
                      rows[id].value ? rows[id].value : "");
        if (out->size - start >= HELP_INDENT) {
            put_u8(out, '\n');
            start = out->size;
        }
        buffer_printf(out, "%*s%s\n", HELP_INDENT - (int)(out->size - start), "", rows[id].help);
    }
}
