#include "store/epoch.h"

#include "base/memory.h"

void epoch_put(struct buffer *out, const struct epoch *epoch)
{
    put_varint(out, epoch->number);
    put_varint(out, epoch->mark);
    put_varint(out, epoch->after);
}

void epochs_read_next(struct epochs *epochs, struct reader *fields)
{
    struct epoch epoch;
    epoch.number = read_varint(fields);
    epoch.mark = read_varint(fields);
    epoch.after = read_varint(fields);
    const struct epoch *last = epochs_last(epochs);
    if (fields->failed || (last && (epoch.number <= last->number || epoch.after <= last->after)))
        reader_fail(fields);
    else
        epochs_add(epochs, epoch);
}

void epochs_add(struct epochs *epochs, struct epoch epoch)
{
    if (epochs_count(epochs) == EPOCHS_MAX)
        epochs_pop_first(epochs);
    epochs_push(epochs, epoch);
}

static log_position end_of(const struct epochs *epochs, size_t index, log_position log_end)
{
    return index + 1 < epochs_count(epochs) ? epochs_at(epochs, index + 1)->after : log_end;
}

/* An epoch has one writer, so of two logs that have its start, one has all that the other has. */
log_position epochs_common_end(const struct epochs *ours, log_position our_end,
                               const struct epochs *theirs, log_position their_end)
{
    size_t our_count = epochs_count(ours);
    size_t their_count = epochs_count(theirs);
    while (our_count > 0 && their_count > 0) {
        const struct epoch *our = epochs_at(ours, our_count - 1);
        const struct epoch *their = epochs_at(theirs, their_count - 1);
        if (our->number == their->number && our->mark == their->mark)
            return MIN(end_of(ours, our_count - 1, our_end),
                       end_of(theirs, their_count - 1, their_end));
        our_count -= our->number >= their->number;
        their_count -= their->number >= our->number;
    }
    return 0;
}
