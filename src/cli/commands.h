/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

#include <stddef.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
enum {
    EXIT_BAD_OPTIONS = 2,
    EXIT_NO_BROKER = 3,
    EXIT_REQUEST_FAILED = 4,
    EXIT_NOT_FOUND = 5,
};

int command_serve(int argc, char **argv);
int command_config(int argc, char **argv);
int command_hash_password(int argc, char **argv);
int command_keycloak(int argc, char **argv);
int command_send(int argc, char **argv);
int command_tail(int argc, char **argv);
int command_store(int argc, char **argv);
int command_backup(int argc, char **argv);
int command_migrate(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_cluster_bootstrap(int argc, char **argv);
int command_cluster_promote(int argc, char **argv);
/* All those that work through the management API. */
int command_manage(int argc, char **argv);

void print_usage(void);
/* As config_load, but it prints the problems. */
struct config *load_settings(const char *const *paths, size_t path_count);
