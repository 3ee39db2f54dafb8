#include "config/usual_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

/* A dangling link or a closed directory counts: running on the defaults would hide the mistake. */
static bool is_there(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || errno != ENOENT;
}

/* It goes by where the program is, so that one in a build directory never takes the data of the
 * machine's own broker. */
static char *path_of_installation(void)
{
    char program[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return NULL;
    char *prefix = dirname(program);
    char *last = strrchr(prefix, '/');
    if (!last || strcmp(last, "/bin") != 0)
        return NULL;
    *last = '\0';
    return memory_format("%s/etc/stoatmq/stoatmq.yaml", strcmp(prefix, "/usr") == 0 ? "" : prefix);
}

char *config_find_usual_file(void)
{
    static const char *const names[] = {"stoatmq.yaml", "cometmq.yaml"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_there(names[i]))
            return memory_strdup(names[i]);
    char *path = path_of_installation();
    if (path && is_there(path))
        return path;
    free(path);
    return NULL;
}
