#include "base/deque.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void deque_free(struct deque *deque)
{
    free(deque->memory);
    *deque = (struct deque){0};
}

static void move_slots(struct deque *deque, size_t to, size_t from, size_t count, size_t item_size)
{
    if (count > 0)
        memmove(deque->memory + to * item_size, deque->memory + from * item_size,
                count * item_size);
}

/* Leaves at least as many free slots as items, which pays for the move. */
static void rearrange(struct deque *deque, size_t head, size_t item_size)
{
    size_t capacity = MAX(deque->count * 2, 2);
    assert(capacity <= UINT32_MAX);
    if (capacity > deque->capacity) {
        deque->memory = memory_realloc(deque->memory, capacity * item_size);
        deque->capacity = (uint32_t)capacity;
    }
    move_slots(deque, head, deque->head, deque->count, item_size);
    deque->head = (uint32_t)head;
}

void deque_make_room_at_back(struct deque *deque, size_t item_size)
{
    rearrange(deque, 0, item_size);
}

void deque_open_slot(struct deque *deque, size_t index, size_t item_size)
{
    assert(index <= deque->count);
    if (index < deque->count / 2) {
        if (deque->head == 0)
            rearrange(deque, deque->count / 2, item_size);
        move_slots(deque, deque->head - 1, deque->head, index, item_size);
        deque->head--;
    } else {
        if (deque->head + deque->count == deque->capacity)
            rearrange(deque, deque->count / 2, item_size);
        size_t slot = deque->head + index;
        move_slots(deque, slot + 1, slot, deque->count - index, item_size);
    }
    deque->count++;
}

void deque_close_slots(struct deque *deque, size_t index, size_t count, size_t item_size)
{
    assert(index + count <= deque->count);
    size_t after = deque->count - index - count;
    if (index < after) {
        move_slots(deque, deque->head + count, deque->head, index, item_size);
        deque->head += (uint32_t)count;
    } else {
        size_t slot = deque->head + index;
        move_slots(deque, slot, slot + count, after, item_size);
    }
    deque->count -= count;
}
