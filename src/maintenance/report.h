/* A survey, in lines for a person. */
#pragma once

#include "maintenance/survey.h"

/* The damage, what it costs each queue, and what a repair changes. */
void report_put_damage(struct buffer *out, const struct survey *survey);
/* Segments, queues, and the messages that can be read. */
void report_put_summary(struct buffer *out, const struct survey *survey);
