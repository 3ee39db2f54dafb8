#include "store/note.h"

const struct note *notes_find(const struct notes *notes, uint64_t number)
{
    size_t index = notes_search(notes, number);
    return index < notes_count(notes) && notes_at(notes, index)->number == number
               ? notes_at(notes, index)
               : NULL;
}

void notes_set(struct notes *notes, struct note note)
{
    size_t index = notes_search(notes, note.number);
    if (index < notes_count(notes) && notes_at(notes, index)->number == note.number)
        *notes_at(notes, index) = note;
    else
        notes_insert(notes, index, note);
}

void notes_forget(struct notes *notes, struct range numbers)
{
    if (notes_count(notes) == 0)
        return;
    size_t start = notes_search(notes, numbers.first);
    notes_remove(notes, start, notes_search(notes, numbers.end) - start);
    if (notes_count(notes) == 0)
        notes_free(notes);
}

void note_put(struct buffer *out, const struct note *note)
{
    put_varint(out, note->number);
    put_varint(out, note->body_size);
    put_varint(out, note->return_count);
    put_varint(out, note->fate);
}

struct note note_read(struct reader *reader)
{
    struct note note = {.number = read_varint(reader)};
    note.body_size = (uint32_t)read_varint(reader);
    note.return_count = (uint32_t)read_varint(reader);
    note.fate = (uint8_t)read_varint(reader);
    return note;
}
