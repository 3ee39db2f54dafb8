/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
enum {
    EXIT_BAD_OPTIONS = 2,
    EXIT_NO_BROKER = 3,
    EXIT_REQUEST_FAILED = 4,
};

int command_serve(int argc, char **argv);
int command_send(int argc, char **argv);
int command_tail(int argc, char **argv);
int command_bench(int argc, char **argv);

void print_usage(void);
