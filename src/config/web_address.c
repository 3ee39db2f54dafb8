#include "config/web_address.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"

static bool is_plain(struct slice url)
{
    for (size_t i = 0; i < url.size; i++) {
        if (url.data[i] <= ' ' || url.data[i] >= 0x7F || slice_has_byte(SLICE("?#\\"), url.data[i]))
            return false;
    }
    return true;
}

static bool parse_authority(struct web_address *address)
{
    struct slice authority = address->authority;
    if (authority.size == 0 || authority.data[0] == ':')
        return false;
    bool has_port = authority.data[authority.size - 1] != ']' && slice_has_byte(authority, ':');
    const char *usual_port = address->is_secure ? ":443" : ":80";
    char text[sizeof address->server.host];
    return snprintf(text, sizeof text, "%.*s%s", SLICE_ARGS(authority),
                    has_port ? "" : usual_port) < (int)sizeof text &&
           host_parse_with_port(text, &address->server);
}

bool web_address_parse(const char *url, struct web_address *address)
{
    struct reader reader = reader_of(slice_of_text(url));
    struct slice scheme = read_until(&reader, SLICE(":"));
    *address = (struct web_address){.is_secure = slice_spells(scheme, "https")};
    if (!is_plain(slice_of_text(url)) || !(address->is_secure || slice_spells(scheme, "http")) ||
        !slice_equals(read_bytes(&reader, strlen("://")), SLICE("://")))
        return false;
    address->authority = read_until(&reader, SLICE("/"));
    address->path = read_rest(&reader);
    while (address->path.size > 0 && address->path.data[address->path.size - 1] == '/')
        address->path.size--;
    return parse_authority(address);
}

bool web_address_is_valid(struct slice url)
{
    char *text = memory_format("%.*s", SLICE_ARGS(url));
    bool is_valid = web_address_parse(text, &(struct web_address){0});
    free(text);
    return is_valid;
}
