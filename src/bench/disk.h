/* The disk's limit: appends to a preallocated file, each followed by fdatasync. */
#pragma once

#include "bench/report.h"

/* Uses one temporary file at a time in the options' directory. */
bool bench_disk_run(const struct bench_options *options, struct bench_report *report,
                    struct error *error);
