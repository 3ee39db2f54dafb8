#include "auth/tickets.h"

#include <openssl/crypto.h>
#include <stdlib.h>

#include "auth/gate.h"
#include "base/memory.h"
#include "base/random.h"

struct ticket {
    struct list link;
    char text[TICKET_BYTES];
    uint64_t ends_ms;
    struct password_token password;
    struct slice user;
    uint8_t bytes[];
};

static struct password_token password_of(const struct gate *gate, const struct user *user)
{
    return password_token_of(gate->secret, user->name, user->config->password_hash,
                             user->is_built_in ? SLICE("built in") : SLICE(""));
}

static void end(struct ticket *ticket)
{
    list_remove(&ticket->link);
    free(ticket);
}

/* The newest come first. */
static void trim(struct gate *gate, const struct ticket *newest)
{
    size_t count = 0;
    size_t own_count = 0;
    list_for_each(link, &gate->tickets) {
        struct ticket *ticket = CONTAINER_OF(link, struct ticket, link);
        if (ticket == newest)
            continue;
        if (gate->clock->now_ms >= ticket->ends_ms ||
            (slice_equals(ticket->user, newest->user) && ++own_count >= TICKETS_OF_USER_MAX) ||
            ++count >= TICKETS_MAX)
            end(ticket);
    }
}

struct slice tickets_issue(struct gate *gate, const struct user *user)
{
    struct ticket *ticket = memory_alloc(sizeof *ticket + user->name.size);
    *ticket = (struct ticket){.ends_ms = gate->clock->now_ms + TICKET_LIFE_MS,
                              .password = password_of(gate, user)};
    ticket->user = slice_copy_to(&(uint8_t *){ticket->bytes}, user->name);
    random_fill_name(ticket->text, TICKET_BYTES);
    list_insert_after(&gate->tickets, &ticket->link);
    trim(gate, ticket);
    return slice_of(ticket->text, TICKET_BYTES);
}

static struct ticket *find(const struct gate *gate, struct slice text)
{
    list_for_each(link, &gate->tickets) {
        struct ticket *ticket = CONTAINER_OF(link, struct ticket, link);
        if (text.size == TICKET_BYTES && CRYPTO_memcmp(ticket->text, text.data, text.size) == 0)
            return ticket;
    }
    return NULL;
}

struct user *tickets_find_user(const struct gate *gate, struct slice text)
{
    const struct ticket *ticket = find(gate, text);
    struct user *user = ticket ? users_find(gate->users, ticket->user) : NULL;
    if (!user || gate->clock->now_ms >= ticket->ends_ms)
        return NULL;
    struct password_token password = password_of(gate, user);
    return password_tokens_equal(&password, &ticket->password) ? user : NULL;
}

void tickets_revoke(struct gate *gate, struct slice text)
{
    struct ticket *ticket = find(gate, text);
    if (ticket)
        end(ticket);
}

void tickets_free(struct gate *gate)
{
    list_for_each(link, &gate->tickets)
        end(CONTAINER_OF(link, struct ticket, link));
}
