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
