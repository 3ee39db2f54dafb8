/* Whole STOMP sessions, with an AMQP client on the same queues. */
#include "support/script.h"

void fuzz_stomp(struct slice input)
{
    script_run((const struct dialect *[]){&stomp_dialect, &stomp_dialect, &amqp_dialect}, input);
}
