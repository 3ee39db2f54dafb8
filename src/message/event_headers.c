#include "message/event_headers.h"

#include "message/properties.h"

static const char *const names[FACT_COUNT] = {
    [FACT_REALM] = EVENT_LOCAL_PREFIX "realm",
    [FACT_TYPE] = "event-type",
    [FACT_KIND] = "eventkind",
    [FACT_RESOURCE_TYPE] = EVENT_LOCAL_PREFIX "resource-type",
    [FACT_OPERATION_TYPE] = EVENT_LOCAL_PREFIX "operation-type",
    [FACT_RESULT] = EVENT_LOCAL_PREFIX "result",
};

/* KETE's manual has one spelling of the type and the kind, and its code another. */
void event_headers_put(struct buffer *table, const struct event_facts *facts, struct slice id)
{
    struct slice kind = facts->values[FACT_KIND];
    for (size_t i = 0; i < FACT_COUNT; i++)
        if (facts->values[i].size > 0)
            table_put_string(table, names[i], facts->values[i]);
    table_put_string(table, "eventtype", facts->values[FACT_TYPE]);
    table_put_string(table, "event-kind",
                     slice_equals(kind, SLICE("EVENT")) ? SLICE("USER_EVENT") : kind);
    table_put_string(table, "event-id", id);
    table_put_string(table, "_AMQ_DUPL_ID", id);
}

void event_headers_read(struct slice properties, struct event_facts *facts)
{
    struct slice table = properties_get(properties, PROPERTY_HEADERS);
    for (size_t i = 0; i < FACT_COUNT; i++) {
        struct field field;
        bool is_text =
            table_find(table, slice_of_text(names[i]), &field) && field.kind == FIELD_STRING;
        facts->values[i] = is_text ? field.bytes : SLICE("");
    }
}
