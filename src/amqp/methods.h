/* Which method may come when, and who handles it. */
#pragma once

#include "amqp/call.h"

bool methods_dispatch(struct call *call, const struct amqp_frame *frame);
