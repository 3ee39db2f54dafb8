/* The headers with which a publisher directs a message: CC, BCC and x-delay. */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "message/message.h"

/* Ten years: the longest delay, and the longest time to live. */
#define DURATION_MAX_MS INT64_C(315360000000)

/* Whether the headers have any of the three. */
bool directions_are_among(struct slice properties);
/* Fails if CC or BCC is no array, or their keys are too long or too many. */
bool directions_check(struct slice properties, struct error *error);

/* The items of the header "CC" or "BCC", for directions_next_key. */
struct reader directions_keys(const struct message *message, const char *header);
bool directions_next_key(struct reader *keys, struct slice *key);
/* 0 unless x-delay is a positive number, or the digits of one. */
uint64_t directions_delay_ms(const struct message *message);
