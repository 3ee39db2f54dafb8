#include "maintenance/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sort.h"

void findings_add(struct findings *findings, uint64_t number, struct range offsets,
                  const char *complaint, bool is_harmless)
{
    findings_push(findings, (struct finding){position_of(number, (uint32_t)offsets.first),
                                             position_of(number, (uint32_t)offsets.end), complaint,
                                             is_harmless});
}

void findings_add_header(struct findings *findings, uint64_t number, enum header_state state)
{
    if (state == HEADER_LOST)
        findings_add(findings, number, (struct range){0, UINT32_MAX},
                     "its header is lost, and with it the means to check its records", false);
    else if (state != HEADER_SOUND)
        findings_add(findings, number, (struct range){0, FILE_HEADER_BYTES},
                     "its header is damaged", true);
}

void findings_add_missing(struct findings *findings, struct range numbers)
{
    findings_push(findings, (struct finding){.start = position_of(numbers.first, 0),
                                             .end = position_of(numbers.end - 1, UINT32_MAX)});
}

void findings_add_gap(struct findings *findings, uint64_t number, const struct scan *scan,
                      const struct record *gap)
{
    struct range offsets = {gap->offset, (uint64_t)gap->offset + gap->size};
    const char *complaint = "records don't match their checksums";
    if (offsets.end > scan->window.file_size)
        complaint = "the file is cut short";
    else if (gap->type == RECORD_INDEX)
        complaint = "an index doesn't match its checksum";
    else if (gap->type != 0)
        complaint = "a record doesn't match its checksum";
    findings_add(findings, number, offsets, complaint, scan_gap_is_harmless(gap));
}

void findings_add_unreadable(struct findings *findings, uint64_t number,
                             const struct window *window)
{
    const struct ranges *ranges = &window->unreadable.ranges;
    for (size_t i = 0; i < ranges_count(ranges); i++)
        findings_add(findings, number, *ranges_at(ranges, i), "the disk fails to read it", false);
}

void findings_sort(struct findings *findings)
{
    sort_by_number(findings_first(findings), findings_count(findings), sizeof(struct finding));
    for (size_t i = findings_count(findings); i > 1; i--) {
        const struct finding *last = findings_at(findings, i - 1);
        if (last[-1].start == last->start && last[-1].end == last->end &&
            last[-1].complaint == last->complaint)
            findings_remove(findings, i - 1, 1);
    }
}

void findings_list_files(const struct findings *findings, struct range_set *numbers)
{
    for (size_t i = 0; i < findings_count(findings); i++)
        if (findings_at(findings, i)->complaint)
            range_set_add(numbers, range_of_one(position_segment(findings_at(findings, i)->start)));
}

void finding_put_place(struct buffer *out, const struct directory *directory,
                       const struct finding *finding)
{
    char *path = directory_path_of(directory, position_segment(finding->start));
    buffer_printf(out, "%s", path);
    if (finding->complaint)
        buffer_printf(out, " at offset %" PRIu32, position_offset(finding->start));
    free(path);
}

void findings_put(struct buffer *out, const struct directory *directory,
                  const struct findings *findings)
{
    for (size_t i = 0; i < findings_count(findings); i++) {
        const struct finding *finding = findings_at(findings, i);
        uint64_t later_files = position_segment(finding->end) - position_segment(finding->start);
        buffer_printf(out, "damage: ");
        finding_put_place(out, directory, finding);
        if (finding->complaint)
            buffer_printf(out, ": %s", finding->complaint);
        else
            buffer_printf(out, " is missing");
        if (later_files > 0)
            buffer_printf(out, ", with the %" PRIu64 " after it", later_files);
        else if (position_offset(finding->end) != UINT32_MAX)
            buffer_printf(out, " (%" PRIu64 " bytes)", finding->end - finding->start);
        put_u8(out, '\n');
    }
}
