/* CONNECT: the version, the user, the virtual host and the heart-beats. */
#pragma once

#include "stomp/connection.h"

bool stomp_on_connect(const struct stomp_call *call);
