#include "store/activity.h"

#include "store/internal.h"

struct store_activity store_activity(const struct store *store)
{
    const struct writer *writer = &store->writer;
    const struct compaction *compaction = &store->upkeep.compaction;
    return (struct store_activity){
        .syncs = writer->syncs,
        .written_bytes = writer->closed_bytes - writer->unwritten_bytes,
        .unwritten_bytes = writer->unwritten_bytes,
        .segment_count = segment_slots_count(&store->catalog.segments),
        .compaction_count = compaction->installed_count,
        .reclaimed_bytes = compaction->reclaimed_bytes,
        .is_compacting = compaction->stage != COMPACTION_IDLE,
    };
}
