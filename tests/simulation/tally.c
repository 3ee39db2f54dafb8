#include "tally.h"

#include <inttypes.h>
#include <stdio.h>

#define EVENT_TITLE(name, title) title,

const char *event_title(enum event event)
{
    static const char *const titles[] = {EVENTS(EVENT_TITLE)};
    return titles[event];
}

void tally_print(const struct tally *tally)
{
    for (enum event event = 0; event < EVENT_KINDS; event++)
        printf("%12" PRIu64 "  %s\n", tally->counts[event], event_title(event));
}
