/* The configuration, from each of its sources. */
#include "auth/password.h"
#include "auth/users.h"
#include "config/changes.h"
#include "config/hash_form.h"
#include "config/host.h"
#include "config/quantity.h"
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
    check_rereading(text, quantity_parse_size, quantity_put_size);
    check_rereading(text, quantity_parse_duration, quantity_put_duration);
}

static void fuzz_host(struct slice input)
{
    char *text = fuzz_text_of(input);
    assert(!host_is_valid(text) || host_overlaps(text, text));
    host_parse_with_port(text, &(struct host_and_port){0});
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
        {'s', fuzz_sources}, {'a', fuzz_acl_file}, {'q', fuzz_quantity},
        {'h', fuzz_host},    {'p', fuzz_hash},
    };
    fuzz_choose(choices, COUNT_OF(choices), input);
}
