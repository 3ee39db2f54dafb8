#include "config/file.h"

#include <errno.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/memory.h"

#define FILE_MAX_MIB 1
#define FILE_MAX_BYTES (FILE_MAX_MIB * MIB)

bool config_read_file(const char *path, struct buffer *bytes, struct error *error)
{
    FILE *file = fopen(path, "re");
    while (file && !feof(file) && !ferror(file) && bytes->size <= FILE_MAX_BYTES)
        bytes->size += fread(buffer_reserve(bytes, BUFSIZ), 1, BUFSIZ, file);
    bool is_read = (file && !ferror(file)) || error_set_errno(error, errno, "cannot read the file");
    if (file)
        fclose(file);
    return is_read && (bytes->size <= FILE_MAX_BYTES ||
                       error_set(error, "the file is larger than %dMiB", FILE_MAX_MIB));
}

uint64_t config_file_digest(struct slice bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}
