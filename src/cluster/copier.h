/* A follower's side of asking for a copy: a manifest, then each part that it lacks, then whether
 * the log still goes on from there. If not, or if a part is gone, it asks for a newer manifest. */
#pragma once

#include "cluster/home.h"
#include "cluster/trunk.h"

/* Set the fields above the gap, and leave the rest zero. */
struct copier {
    struct home *home;
    struct trunk *trunk;

    bool awaits_answer;
    bool has_manifest;
    bool is_finished; /* the home's copy is whole, and can be installed */
    uint64_t manifest_asked_ms;
};

/* Sends the next request, if one is due. The home must not be busy. */
void copier_run(struct copier *copier, uint64_t now_ms);
/* Ignores frames that answer no request of its own. */
bool copier_take_frame(struct copier *copier, enum frame_type type, struct reader *fields,
                       struct error *error);
