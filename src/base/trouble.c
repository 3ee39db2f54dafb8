#include "base/trouble.h"

#include <stdlib.h>

#include "base/json_text.h"
#include "base/memory.h"

void trouble_free(struct trouble *trouble)
{
    free(trouble->subject);
    free(trouble->last_error);
}

void trouble_report(struct trouble *trouble, uint32_t kind, const char *words)
{
    if (!(trouble->kinds & kind))
        log_error(trouble->logger, "%s: %s", trouble->subject, words);
    trouble->kinds |= kind;
    free(trouble->last_error);
    trouble->last_error = memory_strdup(words);
    trouble->last_wall_ms = trouble->clock->wall_ms;
}

void trouble_end(struct trouble *trouble, uint32_t kinds)
{
    if (trouble->kinds != 0 && (trouble->kinds & ~kinds) == 0)
        log_info(trouble->logger, "%s works again", trouble->subject);
    trouble->kinds &= ~kinds;
}

void trouble_put_json(struct buffer *json, const struct trouble *trouble)
{
    json_put_flag(json, "failing", trouble->kinds != 0);
    json_put_text(json, "last_error", trouble->last_error);
    json_put_time(json, "last_error_time", trouble->last_wall_ms);
}
