#include "config/origins.h"

const struct config_origin *config_draft_origin(const struct config_draft *draft, const void *field)
{
    size_t index = config_origins_count(&draft->origins) - 1;
    while (config_origins_at(&draft->origins, index)->field != field)
        index--;
    return config_origins_at(&draft->origins, index);
}

const struct config_origin *config_draft_find_text(const struct config_draft *draft,
                                                   char *const *field)
{
    const struct config_origin *origin = config_draft_origin(draft, field);
    return origin->is_refused || (*field)[0] ? origin : NULL;
}

const struct config_origin *config_draft_find_pem(const struct config_draft *draft,
                                                  const struct pem_config *pem)
{
    const struct config_origin *data = config_draft_find_text(draft, &pem->data);
    return data ? data : config_draft_find_text(draft, &pem->filename);
}

const struct config_origin *config_draft_find_given(const struct config_draft *draft,
                                                    const struct setting *setting,
                                                    const void *record)
{
    const struct config_origin *origin = NULL;
    if (setting->type != SETTING_SECTION) {
        origin = config_draft_origin(draft, (const uint8_t *)record + setting->offset);
        return origin->key ? origin : NULL;
    }
    for (size_t i = 0; !origin && i < setting->child_count; i++)
        origin = config_draft_find_given(draft, &setting->children[i], record);
    return origin;
}

void config_report_rivals(const struct config_draft *draft, const struct config_origin *origin,
                          const struct config_origin *rival)
{
    struct buffer other = {0};
    config_put_origin(&other, rival, "", origin->place);
    config_problem_add(draft->problems, origin->place,
                       "%s is set, and so is %.*s; remove one of them", origin->key,
                       SLICE_ARGS(buffer_slice(&other)));
    buffer_free(&other);
}

void config_put_origin(struct buffer *line, const struct config_origin *origin,
                       const char *default_name, struct config_place place)
{
    buffer_printf(line, "%s", origin->key ? origin->key : default_name);
    if (origin->place.line > 0)
        buffer_printf(line, " on line %zu", origin->place.line);
    if (origin->place.line > 0 && origin->place.source != place.source)
        buffer_printf(line, " of %s", origin->place.source);
}
