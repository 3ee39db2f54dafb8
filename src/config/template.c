#include "config/template.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/problems.h"
#include "config/text.h"

struct variable {
    const char *name;
    enum event_fact fact;
    bool is_upper;
};

static const struct variable variables[] = {
    {"realmLowerCase", FACT_REALM, false},
    {"realmUpperCase", FACT_REALM, true},
    {"eventTypeLowerCase", FACT_TYPE, false},
    {"eventTypeUpperCase", FACT_TYPE, true},
    {"kindLowerCase", FACT_KIND, false},
    {"kindUpperCase", FACT_KIND, true},
    {"resourceTypeLowerCase", FACT_RESOURCE_TYPE, false},
    {"resourceTypeUpperCase", FACT_RESOURCE_TYPE, true},
    {"operationTypeLowerCase", FACT_OPERATION_TYPE, false},
    {"operationTypeUpperCase", FACT_OPERATION_TYPE, true},
    {"resultLowerCase", FACT_RESULT, false},
    {"resultUpperCase", FACT_RESULT, true},
};

static const struct variable *find_variable(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (slice_spells(name, variables[i].name))
            return &variables[i];
    }
    return NULL;
}

/* Up to the next variable, or to the end. */
static struct slice read_literal(struct reader *reader)
{
    const uint8_t *start = reader->left > 0 ? memmem(reader->next, reader->left, "${", 2) : NULL;
    return read_bytes(reader, start ? (size_t)(start - reader->next) : reader->left);
}

/* The reader fails if the brace isn't closed. */
static struct slice read_name(struct reader *reader)
{
    read_bytes(reader, strlen("${"));
    return config_text_trim(read_past(reader, SLICE("}")));
}

static const char *find_nearest(struct slice name)
{
    const char *nearest = NULL;
    size_t fewest_typos = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *known = variables[i].name;
        bool is_its_start = name.size > 0 && name.size < strlen(known) &&
                            strncasecmp((const char *)name.data, known, name.size) == 0;
        size_t typos = is_its_start ? 0 : config_text_typos(name, known);
        if (typos < fewest_typos) {
            nearest = known;
            fewest_typos = typos;
        }
    }
    return nearest;
}

static bool refuse_name(struct slice name, struct error *error)
{
    const char *nearest = find_nearest(name);
    struct buffer shown = {0};
    config_put_excerpt(&shown, name);
    if (nearest)
        error_format(error, 0, "${%.*s} is not a variable; did you mean ${%s}?",
                     SLICE_ARGS(buffer_slice(&shown)), nearest);
    else
        error_format(error, 0,
                     "${%.*s} is not a variable; they are realm, eventType, kind, resourceType, "
                     "operationType and result, each with LowerCase or UpperCase after it",
                     SLICE_ARGS(buffer_slice(&shown)));
    buffer_free(&shown);
    return false;
}

bool template_check(struct slice text, struct error *error)
{
    struct reader reader = reader_of(text);
    for (read_literal(&reader); reader.left > 0; read_literal(&reader)) {
        struct slice name = read_name(&reader);
        if (reader.failed)
            return error_set(error, "a ${ has no }");
        if (!find_variable(name))
            return refuse_name(name, error);
    }
    return true;
}

void template_render(struct buffer *out, struct slice text, const struct event_facts *facts)
{
    struct reader reader = reader_of(text);
    for (put_bytes(out, read_literal(&reader)); reader.left > 0;
         put_bytes(out, read_literal(&reader))) {
        const struct variable *variable = find_variable(read_name(&reader));
        assert(variable);
        struct slice value = facts->values[variable->fact];
        size_t start = out->size;
        event_fact_put_word(out, value);
        for (size_t i = start; value.size > 0 && i < out->size; i++)
            out->data[i] =
                (uint8_t)(variable->is_upper ? toupper(out->data[i]) : tolower(out->data[i]));
    }
}
