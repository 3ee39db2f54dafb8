/* A STOMP client whose transport is only a struct. */
#pragma once

#include "net/transport.h"

struct stomp_client {
    struct transport transport;
    struct session *session; /* NULL while it isn't connected */
    struct buffer unsent;    /* frames that the session has yet to take */
    bool awaits_resume;      /* the session may have put off a frame that it took */
    struct buffer received;
    size_t parsed_size;
};

/* It lasts until the next is asked for. */
struct received_frame {
    struct slice command;
    struct slice headers; /* with a line feed before and after each */
    struct slice body;
};

void stomp_client_connect(struct stomp_client *client, struct protocol *protocol,
                          struct list *touched);
/* As if the socket had closed. Harmless if it isn't connected. */
void stomp_client_drop(struct stomp_client *client);

/* Does what the network would: offers `unsent`, fires the timer and takes the output.
 * Returns whether anything moved. */
bool stomp_client_exchange(struct stomp_client *client, uint64_t now_ms);
/* Whether all that it sent has taken effect. */
bool stomp_client_is_heard(const struct stomp_client *client);
bool stomp_client_next_frame(struct stomp_client *client, struct received_frame *frame);

/* `name` is given as it stands in a frame, from the line feed to the colon. Empty if absent. */
struct slice received_header(const struct received_frame *frame, const char *name);
uint64_t received_number(const struct received_frame *frame, const char *name);
