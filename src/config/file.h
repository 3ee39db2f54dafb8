/* Reading a small file that the configuration consists of or names. It may wait for a disk. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

bool config_read_file(const char *path, struct buffer *bytes, struct error *error);

/* For telling whether a file has changed. */
uint64_t config_file_digest(struct slice bytes);
