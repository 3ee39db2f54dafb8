#include "base/spares.h"

void spares_free(struct spares *spares)
{
    for (size_t group = 0; group < SPARES_GROUP_COUNT; group++) {
        for (struct spare *spare; (spare = spares->groups[group]);) {
            spares->groups[group] = spare->next;
            free(spare);
        }
    }
    spares->kept_bytes = 0;
}
