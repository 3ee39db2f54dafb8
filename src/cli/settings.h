/* The options that say where the settings are, which several commands share. */
#pragma once

#include "server/setup.h"

#define SETTINGS_OPTIONS_HELP                                                                      \
    "  -c, --config FILE    read settings from FILE; a later file overrides an earlier one\n"      \
    "                       (default: stoatmq.yaml or cometmq.yaml here, or the installed file)\n" \
    "      --set KEY=VALUE  override one setting, such as logs.level=debug\n"                      \
    "  -h, --help           show this text\n"                                                      \
    "      --version        show the version\n"

/* Reads those options, and then calls `run` unless they end the command. Returns the exit status.
 */
int run_with_sources(int argc, char **argv, void (*print_help)(void),
                     int (*run)(const struct config_sources *sources));
/* For a command's own flag, before run_with_sources. Returns whether it was there. */
bool remove_flag(int *argc, char **argv, const char *flag);

/* To standard error. Frees them. */
void print_problems(struct buffer *problems);
/* As setup_load, but it prints the problems. */
bool load_setup(struct setup *setup, const struct config_sources *sources, struct buffer *listing);
