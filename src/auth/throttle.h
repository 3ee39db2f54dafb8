/* Slows down the logins of an address from which many have failed. It refuses nobody. */
#pragma once

#include "base/list.h"
#include "base/map.h"

enum {
    THROTTLE_FREE_FAILURES = 5,
    THROTTLE_STEP_MS = 250, /* for each further one */
    THROTTLE_DELAY_MAX_MS = 3000,
    THROTTLE_MEMORY_MS = 60000, /* after the last */
    THROTTLE_ADDRESSES_MAX = 10000,
};

/* An IPv4 address, or the first 64 bits of an IPv6 one, since one host can have all of the rest. */
struct network_key {
    uint8_t bytes[16];
};

struct throttle {
    struct map offenders;
    struct list by_age;
};

/* Of "127.0.0.1:5672" or "[::1]:5672". */
struct network_key network_key_of(const char *peer);

void throttle_init(struct throttle *throttle);
void throttle_free(struct throttle *throttle);

uint64_t throttle_delay_ms(struct throttle *throttle, const struct network_key *key,
                           uint64_t now_ms);
void throttle_charge(struct throttle *throttle, const struct network_key *key, uint64_t now_ms);
uint64_t throttle_failure_count(const struct throttle *throttle, const struct network_key *key);
/* Takes one charge back. */
void throttle_refund(struct throttle *throttle, const struct network_key *key);
