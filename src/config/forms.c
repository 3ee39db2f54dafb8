#include "config/forms.h"

#include "config/quantity.h"

DEFINE_DEQUE(given_forms, struct config_origin *);

static bool differ(const struct config_origin *a, const struct config_origin *b)
{
    return !a->is_refused && !b->is_refused && a->amount_bytes != b->amount_bytes;
}

static void put_form(struct buffer *line, const struct config_origin *origin, bool with_line)
{
    put_bytes(line, slice_of_text(origin->key));
    if (with_line && origin->place.line > 0)
        buffer_printf(line, " on line %zu", origin->place.line);
    put_bytes(line, SLICE(" is "));
    quantity_put_size(line, origin->amount_bytes);
}

static void report_conflict(struct config_draft *draft, const struct config_origin *origin,
                            const struct config_origin *earlier)
{
    struct buffer line = {0};
    put_form(&line, origin, false);
    put_bytes(&line, SLICE(" and "));
    put_form(&line, earlier, true);
    config_problem_add(draft->problems, origin->place,
                       "%.*s; they are the same setting, so remove one of them",
                       SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
}

/* Detaches `origin` from its field, if a form that it yields to was given. */
static void hide_if_yielding(struct config_draft *draft, const struct given_forms *given,
                             struct config_origin *origin)
{
    for (size_t i = 0; origin->form->yields_to && i < given_forms_count(given); i++) {
        const struct config_origin *other = *given_forms_at(given, i);
        if (other->field != origin->field ||
            strcmp(other->form->name, origin->form->yields_to) != 0)
            continue;
        if (differ(origin, other))
            config_problem_add(&draft->warnings, origin->place,
                               "warning: %s has no effect while %s is set", origin->key,
                               other->key);
        origin->field = NULL;
        return;
    }
}

static void apply_form(struct config_draft *draft, const struct given_forms *given, size_t index)
{
    struct config_origin *origin = *given_forms_at(given, index);
    if (!origin->field)
        return;
    /* Again, because a hidden form may have overwritten it. */
    memcpy((uint8_t *)draft->config + origin->form->offset, &origin->amount_bytes,
           sizeof origin->amount_bytes);
    for (size_t i = 0; i < index; i++) {
        const struct config_origin *earlier = *given_forms_at(given, i);
        if (earlier->field == origin->field && earlier->form != origin->form &&
            differ(origin, earlier)) {
            report_conflict(draft, origin, earlier);
            origin->is_refused = true;
        }
    }
}

void config_forms_settle(struct config_draft *draft)
{
    struct given_forms given = {0};
    for (size_t i = 0; i < config_origins_count(&draft->origins); i++) {
        struct config_origin *origin = config_origins_at(&draft->origins, i);
        if (origin->form)
            given_forms_push(&given, origin);
    }
    for (size_t i = 0; i < given_forms_count(&given); i++)
        hide_if_yielding(draft, &given, *given_forms_at(&given, i));
    for (size_t i = 0; i < given_forms_count(&given); i++)
        apply_form(draft, &given, i);
    for (size_t i = 0; i < given_forms_count(&given); i++)
        (*given_forms_at(&given, i))->form = NULL;
    given_forms_free(&given);
}
