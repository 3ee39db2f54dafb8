/* Writing Prometheus's text format. All series of a name must follow its head. */
#pragma once

#include "base/buffer.h"
#include "base/histogram.h"

#define SERIES_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `type` is counter, gauge or histogram. */
void series_put_head(struct buffer *text, const char *name, const char *type, const char *help);
/* Appends one to a list of labels. `value` may be any bytes. */
void series_put_label(struct buffer *labels, const char *name, struct slice value);

/* `labels` is such a list, and may be empty. */
void series_put(struct buffer *text, const char *name, struct slice labels, uint64_t value);
void series_put_histogram(struct buffer *text, const char *name, struct slice labels,
                          const struct histogram *histogram);

/* By the name's ending: a counter for _total, and otherwise a gauge. */
void series_put_plain_head(struct buffer *text, const char *name, const char *help);
/* For one with such a head. In a name that ends in _seconds, `value` is in milliseconds. */
void series_put_plain(struct buffer *text, const char *name, struct slice labels, uint64_t value);
