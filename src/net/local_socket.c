#include "net/local_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"

typedef bool socket_use(int fd, const struct sockaddr_un *address);

/* Nobody can connect before `listen`, so the mode is set in time. */
static bool listen_at(int fd, const struct sockaddr_un *address)
{
    unlink(address->sun_path);
    return bind(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
           chmod(address->sun_path, S_IRUSR | S_IWUSR) == 0 && listen(fd, SOMAXCONN) == 0;
}

static bool connect_to(int fd, const struct sockaddr_un *address)
{
    return connect(fd, (const struct sockaddr *)address, sizeof *address) == 0;
}

/* An address has room for 107 bytes, so a longer path goes through the directory's descriptor. */
static struct sockaddr_un address_in(const char *data_dir, int directory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof address.sun_path;
    if ((size_t)snprintf(address.sun_path, room, "%s/" LOCAL_SOCKET_NAME, data_dir) >= room)
        snprintf(address.sun_path, room, "/proc/self/fd/%d/" LOCAL_SOCKET_NAME, directory);
    return address;
}

static int open_socket(const char *data_dir, socket_use *use, struct error *error)
{
    int directory = open(data_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = address_in(data_dir, directory);
    int fd = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_open = fd >= 0 && use(fd, &address);
    if (!is_open)
        error_format_errno(error, errno, "can't open %s/" LOCAL_SOCKET_NAME, data_dir);
    if (!is_open && fd >= 0)
        close(fd);
    if (directory >= 0)
        close(directory);
    return is_open ? fd : -1;
}

int local_socket_listen(const char *data_dir, struct error *error)
{
    return open_socket(data_dir, listen_at, error);
}

int local_socket_connect(const char *data_dir, struct error *error)
{
    return open_socket(data_dir, connect_to, error);
}

void local_socket_remove(const char *data_dir)
{
    char *path = memory_format("%s/" LOCAL_SOCKET_NAME, data_dir);
    unlink(path);
    free(path);
}
