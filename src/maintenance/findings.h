/* The places where the files of one directory are damaged. */
#pragma once

#include "maintenance/header.h"
#include "maintenance/scan.h"
#include "store/file.h"

/* A checkpoint's places are positions too, with its number for the segment's. */
struct finding {
    log_position start;
    log_position end;
    const char *complaint; /* NULL if the files are missing */
    bool is_harmless;      /* no change to the store can have been recorded there */
};

DEFINE_DEQUE(findings, struct finding);

void findings_add(struct findings *findings, uint64_t number, struct range offsets,
                  const char *complaint, bool is_harmless);
/* Adds nothing for a sound one. */
void findings_add_header(struct findings *findings, uint64_t number, enum header_state state);
void findings_add_missing(struct findings *findings, struct range numbers);
void findings_add_gap(struct findings *findings, uint64_t number, const struct scan *scan,
                      const struct record *gap);
void findings_add_unreadable(struct findings *findings, uint64_t number,
                             const struct window *window);
/* Also drops repeats. */
void findings_sort(struct findings *findings);
/* The numbers of the files that they lie in. */
void findings_list_files(const struct findings *findings, struct range_set *numbers);

/* "PATH at offset N", or for a missing file its path. */
void finding_put_place(struct buffer *out, const struct directory *directory,
                       const struct finding *finding);
/* One line for each. */
void findings_put(struct buffer *out, const struct directory *directory,
                  const struct findings *findings);
