/* How long a listener's certificate is good for. */
#pragma once

#include <stdint.h>

#include "net/tls_context.h"

/* When the first of its chain expires, on the wall clock. 0 if that can't be told. */
uint64_t tls_expiry_ms(const struct tls_context *context);
