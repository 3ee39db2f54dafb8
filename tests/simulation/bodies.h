/* Message bodies that follow from a number, so that the model need not keep them. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

enum {
    BODY_MAX_BYTES = 2 * MIB
};

struct slice body_of(uint64_t number, size_t size);
