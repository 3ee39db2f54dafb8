#include "support/fuzz.h"

#include "seeded_random.h"

void fuzz_run(void (*target)(struct slice input), struct slice input)
{
    seeded_random_reset(1);
    target(input);
}

void fuzz_choose(const struct fuzz_choice *choices, size_t count, struct slice input)
{
    struct reader reader = reader_of(input);
    char letter = (char)read_u8(&reader);
    for (size_t i = 0; i < count; i++)
        if (choices[i].letter == letter)
            choices[i].run(read_rest(&reader));
}

struct slice fuzz_read_line(struct reader *input)
{
    return read_past(input, SLICE("\n"));
}

char *fuzz_text_of(struct slice bytes)
{
    return memory_format("%.*s", SLICE_ARGS(bytes));
}
