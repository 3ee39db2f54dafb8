#include "config/cgroup.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"

struct hierarchy {
    const char *mount;
    const char *limit_file;
};

static const struct hierarchy v2 = {"/sys/fs/cgroup", "memory.max"};
static const struct hierarchy v1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes"};

/* For no limit, v2 has "max" and v1 a huge number. */
static uint64_t read_limit(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    char text[32];
    uint64_t limit_bytes = 0;
    bool is_number = fgets(text, sizeof text, file) &&
                     decimal_parse_clamped(slice_of(text, strcspn(text, "\n")), &limit_bytes);
    fclose(file);
    return is_number && limit_bytes > 0 ? limit_bytes : UINT64_MAX;
}

/* Missing levels are passed over: a container may be told the host's path for its cgroup, while
 * that cgroup is the top of what it has mounted. */
static uint64_t read_tightest(const char *root, const struct hierarchy *hierarchy,
                              const char *group)
{
    uint64_t tightest_bytes = UINT64_MAX;
    size_t size = strlen(group);
    for (size_t end = 0; end <= size; end++) {
        if (end < size && group[end] != '/')
            continue;
        char *path = memory_format("%s%s%.*s/%s", root, hierarchy->mount, (int)end, group,
                                   hierarchy->limit_file);
        uint64_t limit_bytes = read_limit(path);
        tightest_bytes = MIN(tightest_bytes, limit_bytes);
        free(path);
    }
    return tightest_bytes;
}

static bool lists_memory(char *controllers)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "memory") == 0)
            return true;
    }
    return false;
}

/* `line` is ID:CONTROLLERS:PATH, with no controllers for v2. */
static uint64_t read_membership(const char *root, char *line)
{
    line[strcspn(line, "\n")] = '\0';
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line)
        return UINT64_MAX;
    if (controllers[0] == '\0')
        return read_tightest(root, &v2, line);
    return lists_memory(controllers) ? read_tightest(root, &v1, line) : UINT64_MAX;
}

uint64_t cgroup_memory_limit_bytes(const char *root)
{
    char *path = memory_format("%s/proc/self/cgroup", root);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return UINT64_MAX;

    uint64_t tightest_bytes = UINT64_MAX;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        uint64_t limit_bytes = read_membership(root, line);
        tightest_bytes = MIN(tightest_bytes, limit_bytes);
    }
    free(line);
    fclose(file);
    return tightest_bytes;
}
