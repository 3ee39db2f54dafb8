#include "cluster/copier.h"

enum {
    MANIFEST_INTERVAL_MS = 50 /* a new leader has none to give until its first checkpoint */
};

void copier_run(struct copier *copier, uint64_t now_ms)
{
    const struct copy *copy = &copier->home->copy;
    const struct segment_part *part = copier->has_manifest ? copy_next_part(copy) : NULL;
    if (copier->awaits_answer ||
        (!copier->has_manifest && now_ms < copier->manifest_asked_ms + MANIFEST_INTERVAL_MS))
        return;
    copier->awaits_answer = true;
    if (part) {
        trunk_send(copier->trunk, FRAME_READ,
                   (uint64_t[]){part->number, part->salt, part->size, copy->offset}, 4);
        return;
    }
    log_position copied = copier->has_manifest ? copy->manifest.position : 0;
    trunk_send(copier->trunk, FRAME_COPY, &copied, 1);
    copier->manifest_asked_ms = now_ms;
}

static void take_manifest(struct copier *copier, struct reader *fields)
{
    struct manifest manifest = {0};
    manifest.position = read_varint(fields);
    manifest.checkpoint = read_varint(fields);
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        struct segment_part part;
        part.number = read_varint(fields);
        part.salt = read_varint(fields);
        part.size = read_varint(fields);
        segment_parts_push(&manifest.segments, part);
    }
    copier->has_manifest = !fields->failed;
    if (copier->has_manifest)
        home_aim_copy(copier->home, &manifest, read_rest(fields));
    segment_parts_free(&manifest.segments);
}

bool copier_take_frame(struct copier *copier, enum frame_type type, struct reader *fields,
                       struct error *error)
{
    if (!copier->awaits_answer || type < FRAME_MANIFEST || type > FRAME_GONE)
        return true;
    bool is_whole = copier->has_manifest && !copy_next_part(&copier->home->copy);
    copier->awaits_answer = false;
    if (type == FRAME_MANIFEST)
        take_manifest(copier, fields);
    else if (type == FRAME_BYTES && copier->has_manifest && !is_whole)
        home_extend_copy(copier->home, read_rest(fields));
    else if (type == FRAME_INSTALL && is_whole)
        copier->is_finished = true;
    else if (type == FRAME_GONE)
        copier->has_manifest = false;
    else
        return error_set(error, "it answers out of turn");
    return true;
}
