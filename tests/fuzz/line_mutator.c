/* Mutates a script by whole lines and fields. libFuzzer's own changes mostly cut a step in two,
 * which a target as slow as a whole session can't afford. */
#include "support/fuzz.h"
#include "support/unit.h"

enum {
    SCRIPT_MAX_BYTES = 2000,
    GROWTH_BYTES = 64,
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

/* A part of `text`, from a separator or the start to before the next. */
static struct slice pick(struct slice text, struct slice separators, uint64_t *seed)
{
    size_t start = unit_random(seed, text.size);
    size_t end = start + 1;
    while (start > 0 && !slice_has_byte(separators, text.data[start]))
        start--;
    while (end < text.size && !slice_has_byte(separators, text.data[end]))
        end++;
    return slice_of(text.data + start, end - start);
}

static struct slice end_of(struct slice part)
{
    return slice_of(part.data + part.size, 0);
}

/* Writes `text` to `out`, which it may overlap, with `addition` in place of its `part`. */
static size_t replace(struct slice text, struct slice part, struct slice addition, uint8_t *out,
                      size_t max_size)
{
    struct buffer result = {0};
    struct reader rest = reader_of(text);
    put_bytes(&result, read_bytes(&rest, (size_t)(part.data - text.data)));
    read_bytes(&rest, part.size);
    put_bytes(&result, addition);
    put_bytes(&result, read_rest(&rest));
    size_t size = MIN(result.size, MIN(max_size, (size_t)SCRIPT_MAX_BYTES));
    slice_copy(out, slice_of(result.data, size));
    buffer_free(&result);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    uint64_t state = seed;
    uint64_t choice = unit_random(&state, 8);
    if (size == 0 || choice == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    struct slice text = slice_of(data, size);
    struct slice line = pick(text, SLICE("\n"), &state);
    if (choice == 1)
        return replace(text, line, SLICE(""), data, max_size);
    if (choice < 5)
        return replace(text, end_of(pick(text, SLICE("\n"), &state)), line, data, max_size);

    struct slice field = pick(line, SLICE("|=:"), &state);
    struct buffer changed = {0};
    put_bytes(&changed, slice_of(field.data + 1, field.size - 1));
    buffer_reserve(&changed, GROWTH_BYTES);
    changed.size = LLVMFuzzerMutate(changed.data, changed.size, changed.size + GROWTH_BYTES);
    size = replace(text, slice_of(field.data + 1, field.size - 1), buffer_slice(&changed), data,
                   max_size);
    buffer_free(&changed);
    return size;
}

/* Borrows a line or a field. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
    if (size == 0 || other_size == 0)
        return 0;
    uint64_t state = seed;
    struct slice text = slice_of(data, size);
    struct slice separators = unit_random(&state, 3) ? SLICE("\n") : SLICE("\n|");
    struct slice place = end_of(pick(text, SLICE("\n"), &state));
    return replace(text, place, pick(slice_of(other, other_size), separators, &state), out,
                   max_size);
}
