#include "config/host.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

enum {
    LABEL_MAX_BYTES = 63
};

struct address {
    int family; /* AF_UNSPEC for anything but an address */
    struct in6_addr bytes;
};

static struct address address_of(const char *host)
{
    struct address address = {.family = AF_UNSPEC};
    if (inet_pton(AF_INET, host, &address.bytes) == 1)
        address.family = AF_INET;
    else if (inet_pton(AF_INET6, host, &address.bytes) == 1)
        address.family = AF_INET6;
    return address;
}

static bool is_host_name(const char *label)
{
    for (;;) {
        size_t size =
            strspn(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
        if (size == 0 || size > LABEL_MAX_BYTES || label[0] == '-' || label[size - 1] == '-')
            return false;
        const char *rest = label + size;
        /* A name that ends in a number is a mistyped address. */
        if (strcmp(rest, "") == 0 || strcmp(rest, ".") == 0)
            return strspn(label, "0123456789") < size;
        if (rest[0] != '.')
            return false;
        label = rest + 1;
    }
}

bool host_is_valid(const char *host)
{
    return address_of(host).family != AF_UNSPEC || is_host_name(host);
}

static bool same_bytes(const struct in6_addr *a, const struct in6_addr *b)
{
    return memcmp(a->s6_addr, b->s6_addr, sizeof a->s6_addr) == 0;
}

bool host_overlaps(const char *a, const char *b)
{
    struct address first = address_of(a);
    struct address second = address_of(b);
    if (first.family == AF_UNSPEC || first.family != second.family)
        return strcasecmp(a, b) == 0;
    return same_bytes(&first.bytes, &second.bytes) || same_bytes(&first.bytes, &in6addr_any) ||
           same_bytes(&second.bytes, &in6addr_any);
}
