#include "auth/throttle.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

struct offender {
    struct network_key key;
    uint64_t failure_count;
    uint64_t failed_ms;
    struct list link;
};

struct network_key network_key_of(const char *peer)
{
    bool is_ipv6 = peer[0] == '[';
    char text[INET6_ADDRSTRLEN + sizeof "::ffff:"];
    snprintf(text, sizeof text, "%s%.*s",
             is_ipv6 ? "" : "::ffff:", (int)strcspn(peer + is_ipv6, is_ipv6 ? "]%" : ":"),
             peer + is_ipv6);
    struct in6_addr address = {0};
    struct network_key key = {0};
    inet_pton(AF_INET6, text, &address);
    memcpy(key.bytes, &address, IN6_IS_ADDR_V4MAPPED(&address) ? sizeof key : sizeof key / 2);
    return key;
}

static struct slice bytes_of(const struct network_key *key)
{
    return slice_of(key, sizeof *key);
}

void throttle_init(struct throttle *throttle)
{
    throttle->offenders = (struct map){0};
    list_init(&throttle->by_age);
}

static void forget_oldest(struct throttle *throttle)
{
    struct offender *offender = LIST_POP(&throttle->by_age, struct offender, link);
    map_remove(&throttle->offenders, bytes_of(&offender->key));
    free(offender);
}

void throttle_free(struct throttle *throttle)
{
    while (!list_is_empty(&throttle->by_age))
        forget_oldest(throttle);
}

static struct offender *find(struct throttle *throttle, const struct network_key *key,
                             uint64_t now_ms)
{
    while (!list_is_empty(&throttle->by_age) &&
           LIST_FIRST(&throttle->by_age, struct offender, link)->failed_ms + THROTTLE_MEMORY_MS <=
               now_ms)
        forget_oldest(throttle);
    return map_get(&throttle->offenders, bytes_of(key));
}

uint64_t throttle_delay_ms(struct throttle *throttle, const struct network_key *key,
                           uint64_t now_ms)
{
    const struct offender *offender = find(throttle, key, now_ms);
    if (!offender || offender->failure_count < THROTTLE_FREE_FAILURES)
        return 0;
    return MIN((offender->failure_count - THROTTLE_FREE_FAILURES + 1) * THROTTLE_STEP_MS,
               (uint64_t)THROTTLE_DELAY_MAX_MS);
}

void throttle_charge(struct throttle *throttle, const struct network_key *key, uint64_t now_ms)
{
    struct offender *offender = find(throttle, key, now_ms);
    if (offender) {
        list_remove(&offender->link);
    } else {
        if (throttle->offenders.count == THROTTLE_ADDRESSES_MAX)
            forget_oldest(throttle);
        offender = memory_alloc(sizeof *offender);
        *offender = (struct offender){.key = *key};
        map_put(&throttle->offenders, bytes_of(&offender->key), offender);
    }
    offender->failure_count++;
    offender->failed_ms = now_ms;
    list_append(&throttle->by_age, &offender->link);
}

uint64_t throttle_failure_count(const struct throttle *throttle, const struct network_key *key)
{
    const struct offender *offender = map_get(&throttle->offenders, bytes_of(key));
    return offender ? offender->failure_count : 0;
}

void throttle_refund(struct throttle *throttle, const struct network_key *key)
{
    struct offender *offender = map_get(&throttle->offenders, bytes_of(key));
    if (offender && offender->failure_count > 0)
        offender->failure_count--;
}
