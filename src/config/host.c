#include "config/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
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

/* Returns what follows the host that starts `text`, or NULL if none does. */
static char *skip_url_host(char *text)
{
    bool is_bracketed = text[0] == '[';
    char *host = text + is_bracketed;
    char *end = host + strcspn(host, is_bracketed ? "]" : ":");
    char after = *end;
    *end = '\0';
    bool is_valid =
        is_bracketed ? after == ']' && address_of(host).family == AF_INET6 : host_is_valid(host);
    *end = after;
    return is_valid ? end + is_bracketed : NULL;
}

static bool is_url_port(const char *text)
{
    char *end = NULL;
    return text[0] == ':' && text[1] >= '1' && text[1] <= '9' &&
           strtoul(text + 1, &end, 10) <= UINT16_MAX && *end == '\0';
}

bool host_parse_with_port(const char *text, struct host_and_port *address)
{
    char copy[sizeof address->host];
    if (snprintf(copy, sizeof copy, "%s%s", text[0] == ':' ? "0.0.0.0" : "", text) >=
        (int)sizeof copy)
        return false;
    const char *port = skip_url_host(copy);
    if (!port || !is_url_port(port))
        return false;
    int bracket_count = copy[0] == '[';
    snprintf(address->host, sizeof address->host, "%.*s", (int)(port - copy) - 2 * bracket_count,
             copy + bracket_count);
    address->port = (uint16_t)strtoul(port + 1, NULL, 10);
    return true;
}

bool host_normalize_origin(char *origin)
{
    for (char *at = origin; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *last_slash = strrchr(origin, '/');
    if (last_slash && last_slash[1] == '\0')
        *last_slash = '\0';

    char *scheme_end = origin + strspn(origin, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    if (scheme_end == origin || strncmp(scheme_end, "://", strlen("://")) != 0)
        return false;
    char *port = skip_url_host(scheme_end + strlen("://"));
    if (!port || (*port && !is_url_port(port)))
        return false;
    if ((strncmp(origin, "http:", strlen("http:")) == 0 && strcmp(port, ":80") == 0) ||
        (strncmp(origin, "https:", strlen("https:")) == 0 && strcmp(port, ":443") == 0))
        *port = '\0';
    return true;
}

static bool same_bytes(const struct in6_addr *a, const struct in6_addr *b)
{
    return memcmp(a->s6_addr, b->s6_addr, sizeof a->s6_addr) == 0;
}

bool host_is_wildcard(const char *host)
{
    struct address address = address_of(host);
    return address.family != AF_UNSPEC && same_bytes(&address.bytes, &in6addr_any);
}

bool host_is_loopback(const char *host)
{
    struct address address = address_of(host);
    if (address.family == AF_UNSPEC)
        return strcasecmp(host, "localhost") == 0;
    return address.family == AF_INET ? address.bytes.s6_addr[0] == IN_LOOPBACKNET
                                     : same_bytes(&address.bytes, &in6addr_loopback);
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
