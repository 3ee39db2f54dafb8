/* Verifying, repairing and backing up a store. docs/maintenance.md is the manual. */
#pragma once

#include "maintenance/progress.h"
#include "store/segment.h"

struct tool_run {
    const char *data_dir;
    struct layout layout; /* a repair writes segments of its `segment_size_bytes` */
    struct progress progress;
    struct buffer out; /* lines for the operator, which count even if the run fails */
};

/* Each fails, with STORE_DAMAGED, if it leaves damage behind. */
bool tool_verify(struct tool_run *run, struct error *error);
bool tool_repair(struct tool_run *run, struct error *error);
bool tool_backup(struct tool_run *run, const char *destination, struct error *error);
