/* The methods of the exchange and queue classes. */
#pragma once

#include "amqp/call.h"

bool on_exchange_declare(struct call *call);
bool on_exchange_delete(struct call *call);
bool on_exchange_bind(struct call *call);
bool on_exchange_unbind(struct call *call);

bool on_queue_declare(struct call *call);
bool on_queue_bind(struct call *call);
bool on_queue_unbind(struct call *call);
bool on_queue_purge(struct call *call);
bool on_queue_delete(struct call *call);
