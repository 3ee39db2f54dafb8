#include "auth/grant.h"

#include <ctype.h>
#include <stdlib.h>

#include "auth/permissions.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/regex.h"

enum {
    VERDICTS_MAX = 1024,        /* of one pattern; then it starts over */
    REMEMBERED_MAX_BYTES = 512, /* of a name */
};

struct verdict {
    bool allows;
    uint8_t name[];
};

struct matcher {
    struct regex *regex; /* NULL allows nothing */
    struct map verdicts;
};

struct topic_rule {
    struct matcher matchers[RIGHT_COUNT];
    bool allows_all[RIGHT_COUNT];
    uint8_t exchange[];
};

struct grant_rules {
    struct matcher matchers[RIGHT_COUNT];
    struct map topics; /* by exchange */
    uint8_t vhost[];
};

static void forget_verdicts(struct matcher *matcher)
{
    map_for_each(struct verdict, verdict, &matcher->verdicts)
        free(verdict);
    map_free(&matcher->verdicts);
}

static bool matcher_allows(struct matcher *matcher, struct slice name)
{
    if (!matcher->regex)
        return false;
    if (name.size > REMEMBERED_MAX_BYTES)
        return regex_matches(matcher->regex, name);
    struct verdict *verdict = map_get(&matcher->verdicts, name);
    if (verdict)
        return verdict->allows;
    if (matcher->verdicts.count == VERDICTS_MAX)
        forget_verdicts(matcher);
    verdict = memory_alloc(sizeof *verdict + name.size);
    verdict->allows = regex_matches(matcher->regex, name);
    map_put(&matcher->verdicts, slice_copy_to(&(uint8_t *){verdict->name}, name), verdict);
    return verdict->allows;
}

static void free_matchers(struct matcher matchers[RIGHT_COUNT])
{
    for (size_t i = 0; i < RIGHT_COUNT; i++) {
        regex_free(matchers[i].regex);
        forget_verdicts(&matchers[i]);
    }
}

static void put_literal(struct buffer *pattern, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (ispunct(text.data[i]))
            put_u8(pattern, '\\');
        put_u8(pattern, text.data[i]);
    }
}

static struct regex *compile(const char *text, struct slice username, struct slice vhost)
{
    if (!text || text[0] == '\0')
        return NULL;
    struct buffer pattern = {0};
    for (struct reader rest = reader_of(slice_of_text(text)); rest.left > 0;) {
        if (reader_skip(&rest, SLICE("{username}")))
            put_literal(&pattern, username);
        else if (reader_skip(&rest, SLICE("{vhost}")))
            put_literal(&pattern, vhost);
        else
            put_u8(&pattern, read_u8(&rest));
    }
    struct error error;
    struct regex *regex = regex_new(buffer_slice(&pattern), &error);
    buffer_free(&pattern);
    return regex;
}

static bool is_for_all(const char *pattern)
{
    return pattern && strcmp(pattern, ".*") == 0;
}

static void take_permissions(struct grant *grant, const struct user *user, enum acl_policy fallback)
{
    const struct permission_config *entry = permissions_find(user, grant->vhost);
    grant->is_admitted = entry || fallback == ACL_ALLOW;
    for (size_t i = 0; i < RIGHT_COUNT; i++) {
        grant->allows_all[i] = entry ? is_for_all(entry->patterns[i]) : grant->is_admitted;
        if (entry && !grant->allows_all[i])
            grant->rules->matchers[i].regex = compile(entry->patterns[i], user->name, grant->vhost);
    }
}

static void take_topic_permissions(struct grant *grant, const struct user *user)
{
    struct map entries = {0};
    permissions_find_topics(user, grant->vhost, &entries);
    map_for_each(struct permission_config, entry, &entries) {
        struct slice exchange = slice_of_text(entry->exchange);
        struct topic_rule *rule = memory_zalloc(sizeof *rule + exchange.size);
        map_put(&grant->rules->topics, slice_copy_to(&(uint8_t *){rule->exchange}, exchange), rule);
        for (size_t i = 0; i < RIGHT_COUNT; i++) {
            rule->allows_all[i] = is_for_all(entry->patterns[i]);
            rule->matchers[i].regex = compile(entry->patterns[i], user->name, grant->vhost);
        }
    }
    grant->limits_topics = entries.count > 0;
    map_free(&entries);
}

struct grant *grant_new(const struct user *user, struct slice vhost, enum acl_policy fallback)
{
    struct grant *grant = memory_alloc(sizeof *grant);
    *grant = (struct grant){.rules = memory_zalloc(sizeof *grant->rules + vhost.size)};
    grant->vhost = slice_copy_to(&(uint8_t *){grant->rules->vhost}, vhost);
    take_permissions(grant, user, fallback);
    take_topic_permissions(grant, user);
    return grant;
}

void grant_free(struct grant *grant)
{
    map_for_each(struct topic_rule, rule, &grant->rules->topics) {
        free_matchers(rule->matchers);
        free(rule);
    }
    map_free(&grant->rules->topics);
    free_matchers(grant->rules->matchers);
    free(grant->rules);
    free(grant);
}

bool grant_allows_slowly(const struct grant *grant, enum right right, struct slice name)
{
    return matcher_allows(&grant->rules->matchers[right], name);
}

bool grant_allows_topic(const struct grant *grant, enum right right, struct slice exchange,
                        struct slice key)
{
    struct topic_rule *rule =
        grant->limits_topics ? map_get(&grant->rules->topics, exchange) : NULL;
    return !rule || matcher_allows(&rule->matchers[right], key);
}

bool grant_allows_every_topic(const struct grant *grant, enum right right, struct slice exchange)
{
    const struct topic_rule *rule =
        grant->limits_topics ? map_get(&grant->rules->topics, exchange) : NULL;
    return !rule || rule->allows_all[right];
}
