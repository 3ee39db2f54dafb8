#include "auth/grant.h"

#include <ctype.h>
#include <stdlib.h>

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
    const struct permission_config *entry;
    struct matcher matchers[RIGHT_COUNT];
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

static bool read_word(struct reader *reader, struct slice word)
{
    return slice_starts_with(slice_of(reader->next, reader->left), word) &&
           read_bytes(reader, word.size).size > 0;
}

static struct regex *compile(const char *text, const char *username, struct slice vhost)
{
    if (!text || text[0] == '\0')
        return NULL;
    struct buffer pattern = {0};
    for (struct reader rest = reader_of(slice_of_text(text)); rest.left > 0;) {
        if (read_word(&rest, SLICE("{username}")))
            put_literal(&pattern, slice_of_text(username));
        else if (read_word(&rest, SLICE("{vhost}")))
            put_literal(&pattern, vhost);
        else
            put_u8(&pattern, read_u8(&rest));
    }
    struct error error;
    struct regex *regex = regex_new(buffer_slice(&pattern), &error);
    buffer_free(&pattern);
    return regex;
}

static bool spells_out(const struct permission_config *entry, struct slice vhost)
{
    return slice_equals(slice_of_text(entry->vhost), vhost);
}

/* An entry that spells the name out goes before patterns, and of those the first counts. */
static bool is_better(const struct permission_config *entry, const struct permission_config *best,
                      struct slice vhost)
{
    if (best || spells_out(entry, vhost))
        return spells_out(entry, vhost) && !(best && spells_out(best, vhost));
    struct error error;
    struct regex *regex = regex_new_whole(slice_of_text(entry->vhost), &error);
    bool matches = regex && regex_matches(regex, vhost);
    regex_free(regex);
    return matches;
}

static void take_permissions(struct grant *grant, const struct user_config *user,
                             enum acl_policy fallback)
{
    const struct permission_config *best = NULL;
    for (size_t i = 0; i < user->permissions.count; i++)
        if (is_better(&user->permissions.items[i], best, grant->vhost))
            best = &user->permissions.items[i];
    grant->is_admitted = best || fallback == ACL_ALLOW;
    for (size_t i = 0; i < RIGHT_COUNT; i++) {
        grant->allows_all[i] = best ? strcmp(best->patterns[i], ".*") == 0 : grant->is_admitted;
        if (best && !grant->allows_all[i])
            grant->rules->matchers[i].regex =
                compile(best->patterns[i], user->username, grant->vhost);
    }
}

static void take_topic_permissions(struct grant *grant, const struct user_config *user)
{
    struct map *topics = &grant->rules->topics;
    for (size_t i = 0; i < user->topic_permissions.count; i++) {
        const struct permission_config *entry = &user->topic_permissions.items[i];
        struct topic_rule *rule = map_get(topics, slice_of_text(entry->exchange));
        if (!is_better(entry, rule ? rule->entry : NULL, grant->vhost))
            continue;
        if (!rule) {
            rule = memory_zalloc(sizeof *rule);
            map_put(topics, slice_of_text(entry->exchange), rule);
        }
        rule->entry = entry;
    }
    map_for_each(struct topic_rule, rule, topics)
        for (size_t i = 0; i < RIGHT_COUNT; i++)
            rule->matchers[i].regex =
                compile(rule->entry->patterns[i], user->username, grant->vhost);
    grant->limits_topics = topics->count > 0;
}

struct grant *grant_new(const struct user_config *user, struct slice vhost,
                        enum acl_policy fallback)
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
    return !rule || strcmp(rule->entry->patterns[right], ".*") == 0;
}
