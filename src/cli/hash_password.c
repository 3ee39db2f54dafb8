/* `hash-password`. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "auth/password.h"
#include "base/decimal.h"
#include "cli/commands.h"
#include "cli/password_input.h"
#include "config/hash_form.h"

static const char help[] =
    "Usage: stoatmq hash-password [--cost N] [PASSWORD]\n"
    "\n"
    "Prints a bcrypt hash, for a user's password_hash. Without PASSWORD, which other users of\n"
    "the machine could see, it asks on the terminal, or reads one line from standard input.\n"
    "\n"
    "Options:\n"
    "      --cost N  from 4 to 15; each step doubles the time of a first login (default: 10)\n"
    "  -h, --help    show this text\n";

static int print_hash(const char *given, unsigned cost)
{
    struct buffer password = {0};
    struct buffer hash = {0};
    struct error error;
    bool ok = true;
    if (given)
        put_bytes(&password, slice_of_text(given));
    else
        ok = password_read_new(&password, &error);
    ok = ok && password_hash(buffer_slice(&password), cost, &hash, &error);
    if (ok)
        printf("%.*s\n", SLICE_ARGS(buffer_slice(&hash)));
    else
        fprintf(stderr, "stoatmq hash-password: %s\n", error.message);
    buffer_free(&hash);
    buffer_free(&password);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_hash_password(int argc, char **argv)
{
    static const struct option options[] = {
        {"cost", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    uint64_t cost = BCRYPT_COST_USUAL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (option != 'c')
            return EX_USAGE;
        if (!decimal_parse_clamped(slice_of_text(optarg), &cost) || cost < BCRYPT_COST_MIN ||
            cost > BCRYPT_COST_MAX) {
            fprintf(stderr, "stoatmq hash-password: --cost is '%s'; use %d to %d\n", optarg,
                    BCRYPT_COST_MIN, BCRYPT_COST_MAX);
            return EX_USAGE;
        }
    }
    if (argc - optind <= 1)
        return print_hash(argv[optind], (unsigned)cost);
    fprintf(stderr, "stoatmq hash-password: give one password, in quotes if it has spaces\n");
    return EX_USAGE;
}
