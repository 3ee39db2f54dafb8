/* Loading settings from real files, in a temporary directory and with an empty environment. */
#pragma once

#include "base/memory.h"
#include "config/config.h"

/* The setup and teardown of a group of tests. */
int config_files_enter(void **state);
int config_files_leave(void **state);

void config_files_write(const char *path, const char *text);

/* What to load. The texts become a.yaml, b.toml and c.properties; any field may be NULL. */
struct config_case {
    const char *yaml;
    const char *toml;
    const char *properties;
    const char *variable; /* NAME=VALUE */
    const char *set[3];
};

struct config_outcome {
    struct config *config; /* NULL if it was refused */
    char *problems;
    char *listing;
};

struct config_outcome config_case_load(struct config_case given);
void config_outcome_free(struct config_outcome *outcome);

#define CASE(...) ((struct config_case){__VA_ARGS__})

void expect_refusal(struct config_case given, const char *problems);
void expect_warning(struct config_case given, const char *problems);
/* It is accepted, and `config show` has each of `lines`. */
void expect_shown(struct config_case given, const char *lines);
