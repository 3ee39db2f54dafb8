/* The handlers of messages.c's table. */
#pragma once

#include "admin/api.h"

void api_publish(struct api_call *call);
void api_get_messages(struct api_call *call);
