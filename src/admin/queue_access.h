/* For the calls that read a queue's messages, perhaps over several turns. */
#pragma once

#include "admin/api.h"

/* The path's queue, if the user may read it, and it is `expected` or that is NULL. Otherwise the
 * call is answered. */
struct queue *api_find_readable_queue(struct api_call *call, const struct queue *expected);
void api_refuse_unreadable(struct api_call *call, const struct queue *queue, const char *cause);
