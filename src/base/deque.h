/* An array that is cheap to change at both ends, and keeps its items contiguous.
 * DEFINE_DEQUE(name, type) gives `struct name` and the functions below. All zeros is empty.
 * Adding or removing items invalidates pointers to the others. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

struct deque {
    uint8_t *memory;
    uint32_t head; /* unused slots before the first item */
    uint32_t capacity;
    size_t count;
};

void deque_free(struct deque *deque);
void deque_make_room_at_back(struct deque *deque, size_t item_size);
/* Both move the shorter side. */
void deque_open_slot(struct deque *deque, size_t index, size_t item_size);
void deque_close_slots(struct deque *deque, size_t index, size_t count, size_t item_size);

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define DEQUE_FUNCTION __attribute__((unused)) static inline
#define DEFINE_DEQUE(name, type)                                                      \
    struct name {                                                                     \
        struct deque raw;                                                             \
    };                                                                                \
    DEQUE_FUNCTION size_t name##_count(const struct name *deque)                      \
    {                                                                                 \
        return deque->raw.count;                                                      \
    }                                                                                 \
    DEQUE_FUNCTION type *name##_at(const struct name *deque, size_t index)            \
    {                                                                                 \
        assert(index < deque->raw.count);                                             \
        return (type *)deque->raw.memory + deque->raw.head + index;                   \
    }                                                                                 \
    /* NULL when empty. */                                                            \
    DEQUE_FUNCTION type *name##_first(const struct name *deque)                       \
    {                                                                                 \
        return deque->raw.count > 0 ? name##_at(deque, 0) : NULL;                     \
    }                                                                                 \
    DEQUE_FUNCTION type *name##_last(const struct name *deque)                        \
    {                                                                                 \
        return deque->raw.count > 0 ? name##_at(deque, deque->raw.count - 1) : NULL;  \
    }                                                                                 \
    DEQUE_FUNCTION void name##_push(struct name *deque, type item)                    \
    {                                                                                 \
        if (deque->raw.head + deque->raw.count == deque->raw.capacity)                \
            deque_make_room_at_back(&deque->raw, sizeof(type));                       \
        *name##_at(deque, deque->raw.count++) = item;                                 \
    }                                                                                 \
    DEQUE_FUNCTION type name##_pop_first(struct name *deque)                          \
    {                                                                                 \
        type item = *name##_at(deque, 0);                                             \
        deque->raw.head = --deque->raw.count > 0 ? deque->raw.head + 1 : 0;           \
        return item;                                                                  \
    }                                                                                 \
    DEQUE_FUNCTION type name##_pop_last(struct name *deque)                           \
    {                                                                                 \
        type item = *name##_at(deque, deque->raw.count - 1);                          \
        deque->raw.count--;                                                           \
        return item;                                                                  \
    }                                                                                 \
    DEQUE_FUNCTION void name##_insert(struct name *deque, size_t index, type item)    \
    {                                                                                 \
        deque_open_slot(&deque->raw, index, sizeof(type));                            \
        *name##_at(deque, index) = item;                                              \
    }                                                                                 \
    DEQUE_FUNCTION void name##_remove(struct name *deque, size_t index, size_t count) \
    {                                                                                 \
        deque_close_slots(&deque->raw, index, count, sizeof(type));                   \
    }                                                                                 \
    /* Keeps the memory. */                                                           \
    DEQUE_FUNCTION void name##_clear(struct name *deque)                              \
    {                                                                                 \
        deque->raw.head = 0;                                                          \
        deque->raw.count = 0;                                                         \
    }                                                                                 \
    /* Leaves it empty and usable. */                                                 \
    DEQUE_FUNCTION void name##_free(struct name *deque)                               \
    {                                                                                 \
        deque_free(&deque->raw);                                                      \
    }                                                                                 \
    struct name

/* For a deque sorted by the integer `member`, name_search gives the index of the first item whose
 * member is `value` or more, or the count if there is none. */
#define DEFINE_DEQUE_SEARCH(name, member)                                         \
    DEQUE_FUNCTION size_t name##_search(const struct name *deque, uint64_t value) \
    {                                                                             \
        size_t low = 0;                                                           \
        size_t high = name##_count(deque);                                        \
        while (low < high) {                                                      \
            size_t middle = low + (high - low) / 2;                               \
            if (name##_at(deque, middle)->member < value)                         \
                low = middle + 1;                                                 \
            else                                                                  \
                high = middle;                                                    \
        }                                                                         \
        return low;                                                               \
    }                                                                             \
    struct name
/* NOLINTEND(bugprone-macro-parentheses) */
