#include "store/supply.h"

#include <errno.h>

#include "store/checkpointing.h"
#include "store/disposal.h"
#include "store/reserve.h"

enum {
    GAUGE_INTERVAL_MS = 500,
    /* One being written, one that waits for two checkpoints, and two to spare. */
    RESERVED_SEGMENTS = 4,
    /* Leaves room for the segment after it, and for the reserve to follow. */
    SPACE_PER_SEGMENT = 4,
    /* A spare is for a log that turns over. */
    SPARE_IDLE_MS = 5000,
    /* The disk stays short until a tenth more than the mark is free, but at most this much more. */
    HYSTERESIS_MAX_BYTES = 16 * MIB,
};

uint64_t supply_settlement_bytes(const struct supply *supply)
{
    return RESERVED_SEGMENTS * layout_small_segment_bytes(supply->chore.workshop->layout);
}

uint64_t supply_compaction_bytes(const struct supply *supply)
{
    const struct workshop *workshop = supply->chore.workshop;
    const struct segment_slots *slots = &workshop->catalog->segments;
    uint64_t largest = 0;
    for (size_t i = 0; i < segment_slots_count(slots); i++)
        largest = MAX(largest, segment_slots_at(slots, i)->segment->size);
    return MIN(largest, workshop->layout->segment_size_bytes) / BLOCK_BYTES * BLOCK_BYTES;
}

static uint64_t measure_free(const struct layout *layout)
{
    uint64_t for_log = directory_free_bytes(&layout->segments);
    uint64_t for_checkpoints = directory_free_bytes(&layout->checkpoints);
    return MIN(for_log, for_checkpoints);
}

static bool fill_reserves(const struct layout *layout, const struct supply_order *order,
                          struct error *error)
{
    bool has_meta = reserve_fill(&layout->checkpoints, order->meta_reserve_bytes, error);
    return reserve_fill(&layout->segments, order->log_reserve_bytes, error) && has_meta;
}

static uint64_t spare_bytes(const struct layout *layout)
{
    return directory_file_size(&layout->segments, directory_spare_path(&layout->segments));
}

/* It keeps a small spare, with which a full disk turns over without asking for space. */
static bool discard_spare(const struct layout *layout)
{
    if (spare_bytes(layout) <= layout_small_segment_bytes(layout))
        return false;
    const struct directory *directory = &layout->segments;
    struct disposal disposal = disposal_begin(layout, directory_spare_path(directory));
    bool is_discarded = directory_discard(directory, directory_spare_path(directory));
    disposal_end(&disposal);
    return is_discarded;
}

/* Makes the ordered segment's file, or grows it, to at least `size`. */
static bool provide(const struct layout *layout, struct supply_order *order, uint64_t size,
                    struct error *error)
{
    if (size <= order->size)
        return true;
    if (order->size == 0)
        order->reused_bytes = spare_bytes(layout);
    bool ok = order->size > 0 ? segment_file_grow(layout, order->number, size, error)
                              : segment_file_create(layout, order->number, order->salt, size,
                                                    &order->file, error);
    if (ok)
        order->size = size;
    return ok;
}

/* A spare that is larger than a brief segment is used whole. */
static uint64_t preferred_bytes(const struct supply_order *order, const struct layout *layout)
{
    if (!order->may_be_brief)
        return layout->segment_size_bytes;
    uint64_t spare = spare_bytes(layout) / BLOCK_BYTES * BLOCK_BYTES;
    return MIN(MAX(spare, layout->brief_segment_bytes), layout->segment_size_bytes);
}

static uint64_t affordable_bytes(const struct supply *supply, const struct layout *layout)
{
    uint64_t free_bytes = supply->is_short ? 0 : directory_free_bytes(&layout->segments);
    uint64_t share = (free_bytes - MIN(free_bytes, supply->mark_bytes)) / SPACE_PER_SEGMENT;
    uint64_t preferred = preferred_bytes(&supply->order, layout);
    return MAX(MIN(share / BLOCK_BYTES * BLOCK_BYTES, preferred),
               layout_small_segment_bytes(layout));
}

/* A publisher that wants more than there is doesn't make the disk full for the others. */
static bool provide_from_free_space(struct supply *supply, const struct layout *layout,
                                    struct error *error)
{
    struct supply_order *order = &supply->order;
    uint64_t size =
        MAX(order->needed_bytes, order->size > 0 ? 0 : affordable_bytes(supply, layout));
    return (order->wanted_bytes > size && provide(layout, order, order->wanted_bytes, error)) ||
           provide(layout, order, size, error);
}

static bool provide_from_reserve(const struct layout *layout, struct supply_order *order,
                                 struct error *error)
{
    uint64_t size = MAX(order->needed_bytes, layout_small_segment_bytes(layout));
    while (!provide(layout, order, size, error))
        if (!reserve_draw(&layout->segments, error, size - order->size, 0))
            return false;
    return true;
}

/* A full disk needs some room before it counts as free again, or each segment that is turned over
 * would let a few more messages in. */
static bool stays_full(const struct supply *supply, const struct layout *layout,
                       struct error *error)
{
    bool stays = supply->is_full && measure_free(layout) < 2 * layout_small_segment_bytes(layout);
    if (stays)
        error_format_errno(error, ENOSPC, "can't make a segment in %s", layout->segments.path);
    return stays;
}

static void run_order(struct job *job)
{
    struct supply *supply = CONTAINER_OF(job, struct supply, chore.job);
    struct supply_order *order = &supply->order;
    const struct layout *layout = supply->chore.workshop->layout;
    struct error *error = &supply->chore.error;
    if (order->is_idle || measure_free(layout) < supply->mark_bytes)
        discard_spare(layout);
    bool has_reserves = fill_reserves(layout, order, error) ||
                        (discard_spare(layout) && fill_reserves(layout, order, error));
    order->is_full = !has_reserves || stays_full(supply, layout, error) ||
                     (order->number > 0 && !provide_from_free_space(supply, layout, error));
    if (order->is_full && order->needed_bytes > 0)
        supply->chore.succeeded = provide_from_reserve(layout, order, error);
    else
        supply->chore.succeeded = !order->is_full || error_is_lack_of_space(error);
    order->free_bytes = measure_free(layout);
    order->spare_bytes = spare_bytes(layout);
    order->reserve_bytes = reserve_size(&layout->segments);
}

static void take_delivery(struct supply *supply)
{
    const struct workshop *workshop = supply->chore.workshop;
    const struct supply_order *order = &supply->order;
    struct segment *segment =
        order->number ? catalog_find_segment(workshop->catalog, order->number) : NULL;
    if (segment && segment->size == 0) {
        segment->file = order->file;
        segment->reused_bytes = order->reused_bytes;
    }
    if (segment)
        segment->size = order->size;

    uint64_t margin =
        supply->is_short ? MIN(supply->mark_bytes / 10, (uint64_t)HYSTERESIS_MAX_BYTES) : 0;
    supply->free_bytes = order->free_bytes;
    supply->spare_bytes = order->spare_bytes;
    supply->reserve_bytes = order->reserve_bytes;
    supply->is_short = order->free_bytes < supply->mark_bytes + margin;
    supply->is_full = order->is_full;
    supply->serial++;
    /* A larger segment calls for a larger reserve. */
    supply->gauge_at_ms = segment && !order->is_full ? 0 : workshop->now_ms + GAUGE_INTERVAL_MS;
    if (order->size < order->wanted_bytes)
        supply->wanted_at_ms = workshop->now_ms + GAUGE_INTERVAL_MS;
    if (order->wanted_bytes >= supply->wanted_bytes)
        supply->wanted_bytes = 0;
}

static void finish_order(struct job *job)
{
    struct supply *supply = CONTAINER_OF(job, struct supply, chore.job);
    chore_end(&supply->chore, "publishers wait until there is room");
    take_delivery(supply);
}

/* The first segment whose file is too small for its records, or NULL. */
static struct segment *find_lacking(const struct supply *supply)
{
    const struct workshop *workshop = supply->chore.workshop;
    const struct segment_slots *slots = &workshop->catalog->segments;
    for (size_t i = segment_slots_search(slots, position_segment(workshop->writer->written));
         i < segment_slots_count(slots); i++) {
        struct segment *segment = segment_slots_at(slots, i)->segment;
        if (segment->size < segment->end)
            return segment;
    }
    return NULL;
}

/* Consumers keep up if they are through with the segment before the current one. */
static bool may_be_brief(const struct supply *supply)
{
    const struct workshop *workshop = supply->chore.workshop;
    const struct segment *previous =
        catalog_find_segment(workshop->catalog, workshop->writer->segment->number - 1);
    return !(previous && segment_has_live_records(previous)) &&
           supply->checkpoint_bytes * LOG_BYTES_PER_CHECKPOINT_BYTE <=
               workshop->layout->brief_segment_bytes;
}

static void prepare_order(struct supply *supply, const struct segment *segment,
                          uint64_t wanted_bytes)
{
    const struct workshop *workshop = supply->chore.workshop;
    if (supply->seen_closed_bytes != workshop->writer->closed_bytes)
        supply->active_at_ms = workshop->now_ms;
    supply->seen_closed_bytes = workshop->writer->closed_bytes;
    if (supply->mark_bytes != supply->next_mark_bytes)
        supply->is_short &= supply->free_bytes < supply->next_mark_bytes;
    supply->mark_bytes = supply->next_mark_bytes;
    supply->order = (struct supply_order){
        .is_idle = workshop->now_ms >= supply->active_at_ms + SPARE_IDLE_MS,
        .log_reserve_bytes = supply_settlement_bytes(supply) + supply_compaction_bytes(supply),
        .meta_reserve_bytes = (2 * supply->checkpoint_bytes / BLOCK_BYTES + 4) * BLOCK_BYTES,
    };
    if (segment) {
        supply->order.number = segment->number;
        supply->order.salt = segment->salt;
        supply->order.size = segment->size;
        supply->order.may_be_brief = may_be_brief(supply);
        supply->order.wanted_bytes = wanted_bytes;
        supply->order.needed_bytes = segment->size < segment->end ? segment->end : 0;
    }
}

/* The next segment, if it is time to make it or to grow it. */
static struct segment *find_wanted(struct supply *supply, uint64_t wanted_bytes)
{
    struct writer *writer = supply->chore.workshop->writer;
    if (writer->segment->size == 0 || (wanted_bytes == 0 && !writer_is_half_full(writer)))
        return NULL;
    struct segment *next = writer_next_segment(writer);
    return next->size < MAX(wanted_bytes, 1) ? next : NULL;
}

uint64_t supply_run(struct supply *supply, bool is_stopping)
{
    uint64_t now_ms = supply->chore.workshop->now_ms;
    if (!chore_may_start(&supply->chore))
        return supply->chore.is_busy ? UINT64_MAX : supply->chore.retry_at_ms;
    struct segment *segment = find_lacking(supply);
    uint64_t wanted_bytes = !segment && now_ms >= supply->wanted_at_ms ? supply->wanted_bytes : 0;
    bool is_gauge_due = !is_stopping && now_ms >= supply->gauge_at_ms;
    if (!segment && !is_stopping && (!supply->is_full || is_gauge_due))
        segment = find_wanted(supply, wanted_bytes);
    if (!segment && !is_gauge_due)
        return is_stopping ? UINT64_MAX : supply->gauge_at_ms;
    prepare_order(supply, segment, MAX(wanted_bytes, segment ? segment->leader_size : 0));
    chore_start(&supply->chore);
    return UINT64_MAX;
}

bool supply_start(struct supply *supply, const struct workshop *workshop, uint64_t mark_bytes,
                  struct error *error)
{
    chore_init(&supply->chore, workshop, run_order, finish_order);
    supply->mark_bytes = supply->next_mark_bytes = mark_bytes;
    prepare_order(supply, workshop->writer->segment, 0);
    run_order(&supply->chore.job);
    take_delivery(supply);
    *error = supply->chore.error;
    return supply->chore.succeeded;
}

bool supply_has_room(struct supply *supply, size_t size_bound)
{
    if (supply->is_full)
        return false;
    if (writer_has_room(supply->chore.workshop->writer, size_bound))
        return true;
    supply->wanted_bytes = MAX(supply->wanted_bytes, writer_segment_size_for(size_bound));
    return false;
}

bool supply_has_room_for_move(struct supply *supply, size_t size_bound)
{
    if (!supply->is_full)
        return supply_has_room(supply, size_bound);
    const struct workshop *workshop = supply->chore.workshop;
    uint64_t drawn_bytes = writer_has_room(workshop->writer, size_bound)
                               ? 0
                               : MAX(layout_small_segment_bytes(workshop->layout),
                                     writer_segment_size_for(size_bound));
    return workshop->writer->segment->size > 0 && supply->reserve_bytes + supply->spare_bytes >=
                                                      supply_settlement_bytes(supply) + drawn_bytes;
}

/* Larger segments call for a larger reserve, so not all that is free can be had. */
bool supply_could_hold(const struct supply *supply, uint64_t size_bytes)
{
    const struct workshop *workshop = supply->chore.workshop;
    const struct segment *current = workshop->writer->segment;
    const struct segment *next = catalog_find_segment(workshop->catalog, current->number + 1);
    uint64_t made_bytes =
        current->size - MIN(current->size, current->end) + (next ? next->size : 0);
    return size_bytes <= made_bytes + supply->spare_bytes +
                             (supply->free_bytes - supply->free_bytes / SPACE_PER_SEGMENT);
}

void supply_note_freed_space(struct supply *supply)
{
    if (supply->is_full || supply->is_short)
        supply->gauge_at_ms = supply->chore.retry_at_ms = 0;
}

void supply_try_again(struct supply *supply)
{
    supply->chore.is_failing = false;
    supply->chore.retry_at_ms = 0;
}

const struct error *supply_failure(const struct supply *supply)
{
    return supply->chore.is_failing && !supply->chore.is_busy && supply->order.needed_bytes > 0
               ? &supply->chore.error
               : NULL;
}
