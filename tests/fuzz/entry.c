/* What libFuzzer calls. It is compiled once for each target. */
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(FUZZ_TARGET, slice_of(data, size));
    return 0;
}
