/* What is left of a deleted queue while messages that died in it are still on their way out. No
 * client can reach it, and its name is free. It is stored if the queue was. */
#pragma once

#include "broker/vhost.h"

/* Whether deleting it outright could lose a dead letter. */
bool remnant_is_needed(struct queue *queue);
/* For a queue that has lost its name and its bindings. */
void remnant_begin(struct queue *queue, uint64_t deleted_ms);
/* Frees it once nothing is left to do. */
void remnant_run(struct queue *queue);
