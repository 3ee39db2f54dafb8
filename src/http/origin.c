#include "http/origin.h"

#include <arpa/inet.h>

/* Browsers send scheme://host or scheme://host:port, with addresses in their canonical form. */
static struct slice authority_of(struct slice origin)
{
    struct reader rest = reader_of(origin);
    read_past(&rest, SLICE(":"));
    return slice_equals(read_bytes(&rest, 2), SLICE("//")) ? read_rest(&rest) : SLICE("");
}

static bool is_loopback(struct slice host)
{
    size_t end = host.size;
    while (end > 0 && host.data[end - 1] >= '0' && host.data[end - 1] <= '9')
        end--;
    if (end > 0 && host.data[end - 1] == ':')
        host.size = end - 1;
    if (slice_spells(host, "localhost") || slice_equals(host, SLICE("[::1]")))
        return true;

    char text[INET_ADDRSTRLEN] = {0};
    struct in_addr address;
    if (host.size >= sizeof text)
        return false;
    memcpy(text, host.data, host.size);
    return inet_pton(AF_INET, text, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool http_is_loopback_origin(struct slice origin)
{
    return is_loopback(authority_of(origin));
}

/* Sec-Fetch-Site holds behind a proxy that rewrites Host, but is sent only over TLS or loopback. */
bool http_is_forged(const struct http_request *request)
{
    if (slice_equals(request->method, SLICE("GET")) || slice_equals(request->method, SLICE("HEAD")))
        return false;
    const struct slice *site = http_only_header(request, "Sec-Fetch-Site");
    const struct slice *origin = http_only_header(request, "Origin");
    const struct slice *host = http_only_header(request, "Host");
    if (site)
        return !slice_equals(*site, SLICE("same-origin"));
    return origin && !(host && slice_equals(authority_of(*origin), *host));
}

bool http_may_be_rebound(const struct http_request *request)
{
    const struct slice *agent = http_only_header(request, "User-Agent");
    const struct slice *host = http_only_header(request, "Host");
    bool is_browser = http_only_header(request, "Origin") ||
                      http_only_header(request, "Accept-Language") ||
                      (agent && slice_starts_with(*agent, SLICE("Mozilla/")));
    return is_browser && !(host && is_loopback(*host));
}
