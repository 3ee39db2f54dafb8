#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/settings.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"status", command_manage, "show what a running broker holds and does"},
    {"health", command_manage, "run its health checks"},
    {"queues", command_manage, "list, show, purge or delete queues"},
    {"peek", command_manage, "look at a queue's messages, and leave them as they are"},
    {"redrive", command_manage, "send dead letters back to where they came from"},
    {"explain", command_manage, "show which queues a message would reach, and why"},
    {"connections", command_manage, "list, show or close connections"},
    {"users", command_manage, "manage users, and their tags and permissions"},
    {"vhosts", command_manage, "list, show, add or delete virtual hosts"},
    {"policies", command_manage, "list, set or clear policies"},
    {"definitions", command_manage, "export or import everything but the messages"},
    {"migrate", command_migrate, "move a running RabbitMQ's definitions and messages here"},
    {"reload", command_manage, "have the broker read its settings again"},
    {"cluster", command_manage, "show or found a cluster, or change its leader"},
    {"config", command_config, "check or show the settings"},
    {"hash-password", command_hash_password, "make the hash of a password, for the settings"},
    {"keycloak", command_keycloak, "check the way from Keycloak to the remote brokers"},
    {"send", command_send, "send a message over STOMP"},
    {"tail", command_tail, "print the messages of a STOMP destination as they come"},
    {"store", command_store, "verify or repair the store of a stopped broker"},
    {"backup", command_backup, "copy the store, even while the broker runs"},
    {"bench", command_bench, "put load on an AMQP or STOMP broker, and measure it"},
};

void print_usage(void)
{
    printf("Usage: stoatmq [--config FILE]... [--set KEY=VALUE]...\n"
           "       stoatmq COMMAND [--help]\n"
           "\n"
           "Without a command, runs the broker until SIGTERM or SIGINT. SIGHUP reloads.\n"
           "\n"
           "Options:\n" SETTINGS_OPTIONS_HELP "\n"
           "Commands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-19s  %s\n", commands[i].name, commands[i].summary);
}

/* Or a file of the store could take the place of standard error. Each is opened the wrong way
 * round, so that using it still fails: what is printed into nothing must not count as printed. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    if (argc < 2 || argv[1][0] == '-')
        return command_serve(argc, argv);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    fprintf(stderr, "stoatmq: there is no command '%s'; see stoatmq --help\n", argv[1]);
    return EX_USAGE;
}
