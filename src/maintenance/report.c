#include "maintenance/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "maintenance/stored.h"

static void put_count(struct buffer *out, uint64_t count, const char *noun)
{
    buffer_printf(out, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* Which of several damaged places held which queue's messages can't be told. */
static void put_whereabouts(struct buffer *out, const struct inventory *inventory,
                            const struct loss *loss)
{
    const struct finding *first = NULL;
    const struct finding *last = NULL;
    for (size_t i = 0; i < findings_count(&inventory->findings); i++) {
        const struct finding *finding = findings_at(&inventory->findings, i);
        if (finding->start >= loss->before)
            break;
        if (finding->end > loss->after && !finding->is_harmless) {
            first = first ? first : finding;
            last = finding;
        }
    }
    if (!first)
        return;
    bool is_one = first->start == last->start;
    buffer_printf(out, is_one ? ", in " : ", in the damage from ");
    finding_put_place(out, &inventory->layout->segments, first);
    if (!is_one) {
        buffer_printf(out, " to ");
        finding_put_place(out, &inventory->layout->segments, last);
    }
}

static void put_losses(struct buffer *out, const struct survey *survey, uint64_t id)
{
    const struct catalog *catalog = &survey->state.catalog;
    const struct definition *owner = salvage_find_definition(catalog, id);
    list_for_each(link, &owner->lanes) {
        uint64_t lane = CONTAINER_OF(link, struct store_lane, link)->id;
        const struct losses *losses = &audit_find_lane(&survey->audit, lane)->losses;
        for (size_t i = 0; i < losses_count(losses); i++) {
            stored_describe(out, catalog, id);
            buffer_printf(out, ": ");
            put_count(out, losses_at(losses, i)->count, "message");
            buffer_printf(out, " lost");
            put_whereabouts(out, &survey->inventory, losses_at(losses, i));
            put_u8(out, '\n');
        }
    }
}

/* What the log held there, no checkpoint can tell. */
static bool has_damage_after_checkpoint(const struct survey *survey)
{
    const struct findings *findings = &survey->inventory.findings;
    for (size_t i = 0; i < findings_count(findings); i++)
        if (!findings_at(findings, i)->is_harmless &&
            findings_at(findings, i)->end > survey->state.base.position)
            return true;
    return false;
}

static void put_cost(struct buffer *out, const struct survey *survey)
{
    uint64_t lost_count = survey_lost_count(survey);
    if (lost_count > 0) {
        buffer_printf(out, "In all, ");
        put_count(out, lost_count, "message");
        buffer_printf(out, " can't be read.\n");
    }
    if (has_damage_after_checkpoint(survey))
        buffer_printf(out,
                      "%s, so more may be lost than can be listed: messages, definitions, and "
                      "acknowledgements, whose messages then come back.\n",
                      survey->state.base.position > 0
                          ? "Some of the damage lies after the last sound checkpoint"
                          : "There is no sound checkpoint, and the log is not whole");
    else if (lost_count == 0 && survey->notes.size == 0)
        buffer_printf(out, "Nothing is lost: the damage touches no live message or definition.\n");
}

void report_put_damage(struct buffer *out, const struct survey *survey)
{
    const struct inventory *inventory = &survey->inventory;
    const struct layout *layout = inventory->layout;
    findings_put(out, &layout->checkpoints, &survey->state.checkpoint_findings);
    findings_put(out, &layout->segments, &inventory->findings);
    if (inventory->is_torn) {
        char *path = directory_path_of(&layout->segments, position_segment(inventory->end));
        buffer_printf(out,
                      "%s ends in a torn write at offset %" PRIu32
                      ". A crash leaves that; it is no damage, and the broker cuts it by itself.\n",
                      path, position_offset(inventory->end));
        free(path);
    }
    struct numbers ids = {0};
    stored_list_ids(&survey->state.catalog, &ids);
    for (size_t i = 0; i < numbers_count(&ids); i++)
        put_losses(out, survey, *numbers_at(&ids, i));
    numbers_free(&ids);
    put_bytes(out, buffer_slice(&survey->notes));
    if (!survey_is_sound(survey))
        put_cost(out, survey);
}

void report_put_summary(struct buffer *out, const struct survey *survey)
{
    uint64_t queue_count = 0;
    uint64_t message_count = 0;
    uint64_t body_bytes = 0;
    map_for_each(struct definition, definition, &survey->state.catalog.definitions)
        queue_count += definition->kind == DEFINITION_QUEUE;
    map_for_each(struct audited_lane, audited, &survey->audit.lanes) {
        if (lane_id_is_body(audited->id))
            continue;
        message_count += range_set_size(&audited->found);
        body_bytes += audited->body_bytes;
    }
    put_count(out, log_files_count(&survey->inventory.files), "segment");
    buffer_printf(out, ", ");
    put_count(out, queue_count, "queue");
    buffer_printf(out, ", ");
    put_count(out, message_count, "message");
    buffer_printf(out, ", ");
    put_count(out, body_bytes, "byte");
    buffer_printf(out, " of bodies\n");
}
