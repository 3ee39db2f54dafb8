/* The file that makes a data directory a member of a cluster. It has two slots, written in turn, so
 * that changing it needs no free space. These calls block. */
#pragma once

#include "store/file.h"
#include "store/format.h"

#define MEMBER_FILE_NAME "cluster.member"

enum member_phase {
    MEMBER_SOUND,
    MEMBER_STALE, /* its store may lack what was promised, and is to be replaced by a copy */
    /* A whole copy is beside it. */
    MEMBER_CLEARING,
    MEMBER_MOVING,
};

struct member {
    uint64_t serial; /* of the last write; 0 if there is no file */
    struct store_id store;
    uint64_t cluster;
    uint64_t incarnation;
    uint64_t run;   /* counts its starts. etcd has it too, which gives an old copy away. */
    uint64_t epoch; /* the highest that it has seen */
    enum member_phase phase;
    uint64_t birth; /* of the file that it was written to, or 0 */
};

/* Leaves it all zeros if there is no file. */
bool member_read(struct disk *disk, const char *data_dir, struct member *member,
                 struct error *error);
bool member_write(struct disk *disk, const char *data_dir, struct member *member,
                  struct error *error);
/* Whether the file is no longer the one that it was written to, as far as can be told. */
bool member_is_copy(struct disk *disk, const char *data_dir, const struct member *member);
/* Harmless if there is none. */
bool member_remove(struct disk *disk, const char *data_dir, struct error *error);
