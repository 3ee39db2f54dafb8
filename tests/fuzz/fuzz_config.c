/* The configuration, from each of its sources. */
#include "auth/password.h"
#include "auth/users.h"
#include "config/changes.h"
#include "config/hash_form.h"
#include "config/host.h"
#include "config/matchers.h"
#include "config/quantity.h"
#include "config/template.h"
#include "config/web_address.h"
#include "support/configure.h"
#include "support/fuzz.h"

/* The sources in their order, with a form feed after each. */
static void fuzz_sources(struct slice input)
{
    struct reader reader = reader_of(input);
    struct sources sources = {0};
    sources.yaml = read_past(&reader, SLICE("\f"));
    sources.toml = read_past(&reader, SLICE("\f"));
    sources.environment = read_past(&reader, SLICE("\f"));
    sources.assignments = read_past(&reader, SLICE("\f"));
    sources.acl = read_rest(&reader);
    struct config *config = configure(sources);
    if (!config)
        return;
    struct buffer changed = {0};
    config_put_restart_keys(&changed, config, config);
    assert(changed.size == 0);
    users_free(users_new(config, &config->acl.users));
    config_free(config);
}

static void fuzz_properties(struct slice input)
{
    struct config *config = configure((struct sources){.properties = input});
    for (size_t i = 0; config && i < config->routes.count; i++) {
        const struct route_config *route = &config->routes.items[i];
        const struct remote_config *remote = &route->remote;
        assert(route_config_equals(route, route) && remote->port > 0 && route->source.vhost[0]);
        assert(!route->enabled || (remote->host[0] && remote->destination[0] &&
                                   remote->pool.min_idle <= remote->pool.max_idle &&
                                   remote->pool.max_idle <= remote->pool.max_total));
        matchers_free(matchers_new(&route->events));
    }
    config_free(config);
}

/* A matcher, and on the next line a value. */
static void fuzz_matcher(struct slice input)
{
    struct reader reader = reader_of(input);
    struct named_text pattern = {.value = fuzz_text_of(fuzz_read_line(&reader))};
    struct error error;
    if (matcher_check(slice_of_text(pattern.value), &error)) {
        struct matchers *any = matchers_new(&(struct matchers_config){{&pattern, 1}, MATCH_ANY});
        struct matchers *all = matchers_new(&(struct matchers_config){{&pattern, 1}, MATCH_ALL});
        struct slice value = read_rest(&reader);
        assert(matchers_accept(any, value) == matchers_accept(all, value));
        matchers_free(all);
        matchers_free(any);
    }
    free(pattern.value);
}

/* A template, and on the next lines the facts. */
static void fuzz_template(struct slice input)
{
    struct reader reader = reader_of(input);
    struct slice text = fuzz_read_line(&reader);
    struct event_facts facts;
    for (size_t i = 0; i < FACT_COUNT; i++)
        facts.values[i] = fuzz_read_line(&reader);
    struct error error;
    if (!template_check(text, &error))
        return;
    struct buffer out = {0};
    template_render(&out, text, &facts);
    for (const char *mark = "/,.*#>:"; *mark; mark++)
        assert(slice_has_byte(buffer_slice(&out), *mark) == slice_has_byte(text, *mark));
    buffer_free(&out);
}

/* As a running broker reads it again. */
static void fuzz_acl_file(struct slice bytes)
{
    struct buffer problems = {0};
    struct config *config = config_load_acl("acl", bytes, &problems);
    assert(config || problems.size > 0);
    config_free(config);
    buffer_free(&problems);
}

static void check_rereading(struct slice text, bool (*parse)(struct slice, uint64_t *),
                            void (*put)(struct buffer *, uint64_t))
{
    uint64_t value;
    uint64_t reread;
    if (!parse(text, &value))
        return;
    struct buffer written = {0};
    put(&written, value);
    assert(parse(buffer_slice(&written), &reread) && reread == value);
    buffer_free(&written);
}

static void fuzz_quantity(struct slice text)
{
    double fraction;
    assert(!quantity_parse_fraction(text, &fraction) || (fraction >= 0 && fraction <= 1));
    quantity_parse_number(text, &(uint64_t){0});
    check_rereading(text, quantity_parse_java_duration, quantity_put_duration);
    check_rereading(text, quantity_parse_size, quantity_put_size);
    check_rereading(text, quantity_parse_duration, quantity_put_duration);
}

static void fuzz_host(struct slice input)
{
    char *text = fuzz_text_of(input);
    assert(!host_is_valid(text) || host_overlaps(text, text));
    host_parse_with_port(text, &(struct host_and_port){0});
    web_address_parse(text, &(struct web_address){0});
    host_normalize_origin(text);
    free(text);
}

static void fuzz_hash(struct slice input)
{
    char *hash = fuzz_text_of(input);
    if (hash_form_of(slice_of_text(hash)) != HASH_BCRYPT) /* which takes too long */
        assert(!password_matches(hash, SLICE("a password that nobody has hashed")));
    free(hash);
}

void fuzz_config(struct slice input)
{
    static const struct fuzz_choice choices[] = {
        {'s', fuzz_sources}, {'a', fuzz_acl_file},   {'q', fuzz_quantity}, {'h', fuzz_host},
        {'p', fuzz_hash},    {'j', fuzz_properties}, {'m', fuzz_matcher},  {'t', fuzz_template},
    };
    fuzz_choose(choices, COUNT_OF(choices), input);
}
