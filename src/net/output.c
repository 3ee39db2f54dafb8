#include "net/output.h"

#include "base/memory.h"

void output_free(struct output *output)
{
    while (splices_count(&output->splices) > 0)
        message_unref(splices_pop_last(&output->splices).owner);
    splices_free(&output->splices);
    buffer_free(&output->bytes);
    *output = (struct output){.sent_bytes = output->sent_bytes};
}

void output_splice(struct output *output, struct slice bytes, struct message *owner)
{
    assert(bytes.size > 0);
    splices_push(&output->splices, (struct splice){output->bytes.size, bytes, message_ref(owner)});
    output->spliced_bytes += bytes.size;
}

size_t output_peek(const struct output *output, struct iovec *vectors, size_t capacity)
{
    size_t count = 0;
    size_t at = output->start;
    for (size_t i = 0; count < capacity; i++) {
        const struct splice *splice =
            i < splices_count(&output->splices) ? splices_at(&output->splices, i) : NULL;
        size_t end = splice ? splice->at : output->bytes.size;
        if (end > at)
            vectors[count++] = (struct iovec){output->bytes.data + at, end - at};
        if (!splice || count == capacity)
            break;
        vectors[count++] = (struct iovec){(void *)splice->bytes.data, splice->bytes.size};
        at = end;
    }
    return count;
}

/* Moves what is left to the front, once that costs less than sending did. */
static void reclaim_front(struct output *output)
{
    if (output->start == 0 || output->start < output->bytes.size - output->start)
        return;
    buffer_drop_front(&output->bytes, output->start);
    for (size_t i = 0; i < splices_count(&output->splices); i++)
        splices_at(&output->splices, i)->at -= output->start;
    output->start = 0;
}

void output_consume(struct output *output, size_t size)
{
    assert(size <= output_size(output));
    output->sent_bytes += size;
    while (size > 0) {
        struct splice *splice = splices_first(&output->splices);
        size_t step;
        if (!splice || splice->at > output->start) {
            step = MIN(size, (splice ? splice->at : output->bytes.size) - output->start);
            output->start += step;
        } else {
            step = MIN(size, splice->bytes.size);
            splice->bytes = slice_of(splice->bytes.data + step, splice->bytes.size - step);
            output->spliced_bytes -= step;
            if (splice->bytes.size == 0)
                message_unref(splices_pop_first(&output->splices).owner);
        }
        size -= step;
    }
    reclaim_front(output);
}

void output_move(struct output *to, struct output *from, size_t size)
{
    assert(size <= output_size(from));
    while (size > 0) {
        const struct splice *splice = splices_first(&from->splices);
        size_t step;
        if (!splice || splice->at > from->start) {
            step = MIN(size, (splice ? splice->at : from->bytes.size) - from->start);
            put_bytes(&to->bytes, slice_of(from->bytes.data + from->start, step));
        } else {
            step = MIN(size, splice->bytes.size);
            output_splice(to, slice_of(splice->bytes.data, step), splice->owner);
        }
        output_consume(from, step);
        size -= step;
    }
}

/* Checks as much of `part` as `*left` allows, and counts that off. ASCII goes by the word. */
static bool is_utf8_part(struct slice part, size_t *left)
{
    size_t size = MIN(part.size, *left);
    *left -= size;
    for (size_t at = 0, step; at < size; at += step) {
        uint64_t word = UINT64_MAX;
        if (size - at >= sizeof word)
            memcpy(&word, part.data + at, sizeof word);
        bool is_ascii = (word & UINT64_C(0x8080808080808080)) == 0;
        step =
            is_ascii ? sizeof word : slice_utf8_character_size(slice_of(part.data + at, size - at));
        if (step == 0)
            return false;
    }
    return true;
}

bool output_is_utf8(const struct output *output, size_t size)
{
    assert(size <= output_size(output));
    size_t at = output->start;
    for (size_t i = 0; size > 0; i++) {
        const struct splice *splice =
            i < splices_count(&output->splices) ? splices_at(&output->splices, i) : NULL;
        size_t end = splice ? splice->at : output->bytes.size;
        if (end > at && !is_utf8_part(slice_of(output->bytes.data + at, end - at), &size))
            return false;
        if (splice && !is_utf8_part(splice->bytes, &size))
            return false;
        at = end;
    }
    return true;
}
