/* The memory limit that a container or a service manager has put on this process. */
#pragma once

#include <stdint.h>

/* The tightest limit on its cgroup and those above it, v2 or v1; UINT64_MAX if none can be read.
 * /proc and /sys are looked for under `root`, which is "" except in tests. */
uint64_t cgroup_memory_limit_bytes(const char *root);
