/* Whole AMQP sessions, with a STOMP client on the same queues. */
#include "support/script.h"

void fuzz_amqp(struct slice input)
{
    script_run((const struct dialect *[]){&amqp_dialect, &amqp_dialect, &stomp_dialect}, input);
}
