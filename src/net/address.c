#include "net/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/decimal.h"

void address_format(const struct sockaddr *address, char *text, size_t capacity)
{
    char host[INET6_ADDRSTRLEN];
    if (address->sa_family == AF_UNIX) {
        snprintf(text, capacity, "the local socket");
    } else if (address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
        inet_ntop(AF_INET, &v4->sin_addr, host, sizeof host);
        snprintf(text, capacity, "%s:%u", host, ntohs(v4->sin_port));
    } else {
        const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
        inet_ntop(AF_INET6, &v6->sin6_addr, host, sizeof host);
        snprintf(text, capacity, "[%s]:%u", host, ntohs(v6->sin6_port));
    }
}

struct slice address_host(const char *text, uint64_t *port)
{
    const char *colon = strrchr(text, ':');
    *port = 0;
    if (!colon || !decimal_parse_clamped(slice_of_text(colon + 1), port))
        return slice_of_text(text);
    return slice_trim(slice_of(text, (size_t)(colon - text)), SLICE("[]"));
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_UNIX)
        return true;
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}
