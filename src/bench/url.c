#include "bench/url.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/reader.h"
#include "bench/amqp_driver.h"
#include "bench/stomp_driver.h"

static const struct scheme {
    const char *prefix;
    uint16_t port;
    const struct bench_driver *driver;
    bool has_tls;
} schemes[] = {
    {"amqp://", 5672, &bench_amqp_driver, false},
    {"amqps://", 5671, &bench_amqp_driver, true},
    {"stomp://", 61613, &bench_stomp_driver, false},
    {"stomp+ssl://", 61614, &bench_stomp_driver, true},
};

/* Ends `*text` before `separator`, and returns what followed it: NULL data if it is NULL. */
static struct slice cut_at(struct slice *text, const uint8_t *separator)
{
    if (!separator)
        return slice_of(NULL, 0);
    size_t head_size = (size_t)(separator - text->data);
    struct slice tail = slice_of(separator + 1, text->size - head_size - 1);
    text->size = head_size;
    return tail;
}

static struct slice cut_first(struct slice *text, char separator)
{
    return cut_at(text, memchr(text->data, separator, text->size));
}

static struct slice cut_last(struct slice *text, char separator)
{
    return cut_at(text, memrchr(text->data, separator, text->size));
}

static bool decode(struct slice text, const char *name, char *part, struct error *error)
{
    struct reader reader = reader_of(text);
    size_t size = 0;
    while (reader.left > 0) {
        uint8_t byte = read_u8(&reader);
        if (byte == '%') {
            unsigned char digits[3] = {0};
            read_into(&reader, digits, 2);
            byte = (uint8_t)strtoul((const char *)digits, NULL, 16);
            if (!isxdigit(digits[0]) || !isxdigit(digits[1]) || byte == 0)
                return error_set(error, "the %s has a bad %%XX escape", name);
        }
        if (size == URL_PART_BYTES - 1)
            return error_set(error, "the %s is longer than %d bytes", name, URL_PART_BYTES - 1);
        part[size++] = (char)byte;
    }
    part[size] = '\0';
    return true;
}

static bool parse_port(struct slice text, uint16_t *port, struct error *error)
{
    uint64_t number;
    if (!decimal_parse_clamped(text, &number) || number == 0 || number > UINT16_MAX)
        return error_set(error, "the port must be a number from 1 to %d", UINT16_MAX);
    *port = (uint16_t)number;
    return true;
}

static bool parse_address(struct slice host, struct bench_url *url, struct error *error)
{
    if (host.size > 0 && host.data[host.size - 1] != ']') {
        struct slice port = cut_last(&host, ':');
        if (port.data && !parse_port(port, &url->port, error))
            return false;
    }
    if (host.size >= 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = slice_of(host.data + 1, host.size - 2);
    if (host.size == 0)
        return error_set(error, "the host is missing");
    return decode(host, "host", url->host, error);
}

bool bench_url_parse_rest(struct slice text, struct bench_url *url, struct error *error)
{
    struct slice vhost = cut_first(&text, '/');
    if (vhost.size > 0 && !decode(vhost, "virtual host", url->vhost, error))
        return false;

    struct slice address = cut_last(&text, '@');
    if (!address.data)
        return parse_address(text, url, error);

    struct slice password = cut_first(&text, ':');
    if (password.data && !decode(password, "password", url->password, error))
        return false;
    return decode(text, "user", url->user, error) && parse_address(address, url, error);
}

bool bench_url_parse(const char *text, struct bench_url *url, struct error *error)
{
    for (const struct scheme *scheme = schemes; scheme < schemes + COUNT_OF(schemes); scheme++) {
        size_t length = strlen(scheme->prefix);
        if (strncmp(text, scheme->prefix, length) != 0)
            continue;
        *url = (struct bench_url){.driver = scheme->driver,
                                  .has_tls = scheme->has_tls,
                                  .user = "guest",
                                  .password = "guest",
                                  .port = scheme->port,
                                  .vhost = "/"};
        return bench_url_parse_rest(slice_of_text(text + length), url, error);
    }
    return error_set(error, "it must look like amqp://user:password@host:port/vhost, or start with "
                            "amqps://, stomp:// or stomp+ssl://");
}
