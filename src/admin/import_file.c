#include "admin/import_file.h"

#include "base/json_tree.h"
#include "base/reader.h"

struct scanner {
    struct import_file *file;
    struct reader rest;
    struct error *error;
};

static void skip_blanks(struct reader *rest)
{
    while (rest->left > 0 && slice_has_byte(SLICE(" \t\r\n"), *rest->next))
        read_u8(rest);
}

static bool take_sign(struct scanner *scanner, struct slice sign)
{
    struct reader *rest = &scanner->rest;
    skip_blanks(rest);
    bool is_next = slice_starts_with(slice_of(rest->next, rest->left), sign);
    if (is_next)
        read_bytes(rest, sign.size);
    return is_next;
}

static bool report_syntax(const struct scanner *scanner, size_t ahead, const char *problem)
{
    const struct buffer *text = &scanner->file->text;
    size_t line = 1;
    for (size_t i = 0; i < text->size - scanner->rest.left + ahead; i++)
        line += text->data[i] == '\n';
    return error_set(scanner->error, "the file is no JSON object: line %zu: %s", line, problem);
}

/* NULL if it is wrong. */
static json_t *read_value(struct scanner *scanner)
{
    struct reader *rest = &scanner->rest;
    skip_blanks(rest);
    size_t size = MIN(rest->left, IMPORT_ITEM_MAX_BYTES);
    json_error_t fault;
    json_t *value = json_loadb((const char *)rest->next, size,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &fault);
    if (value)
        read_bytes(rest, (size_t)fault.position);
    else if (size < rest->left && json_error_code(&fault) == json_error_premature_end_of_input)
        error_format(scanner->error, 0, "an item is larger than %d bytes", IMPORT_ITEM_MAX_BYTES);
    else
        report_syntax(scanner, MIN((size_t)fault.position, size), fault.text);
    return value;
}

static bool has_text(const json_t *object, const char *member, const char *text)
{
    const char *value = json_string_value(json_object_get(object, member));
    return value && strcmp(value, text) == 0;
}

/* Without an `item`, the first kind of that list. NULL if the import has no use for the list. */
static const struct import_kind *find_kind(const struct import_file *file, const char *list,
                                           const json_t *item)
{
    for (const struct import_kind *kind = import_kinds; kind < import_kinds + IMPORT_KIND_COUNT;
         kind++)
        if (strcmp(kind->list, list) == 0 && (kind->is_in_vhost || !file->vhost) &&
            (!item || !kind->member || has_text(item, kind->member, kind->value)))
            return kind;
    return NULL;
}

static bool keep_item(struct import_file *file, const char *list, json_t *item, struct error *error)
{
    const struct import_kind *kind = find_kind(file, list, item);
    if (!kind)
        return true;
    if (!json_is_object(item))
        return error_set(error, "it must be an object");
    if (file->vhost)
        json_object_set(item, "vhost", file->vhost);
    if (!kind->check(item, error))
        return false;
    struct buffer *items = &file->items[kind - import_kinds];
    put_be32(items, 0);
    size_t start = items->size;
    json_tree_put(items, item);
    set_be32(items->data + start - sizeof(uint32_t), (uint32_t)(items->size - start));
    return true;
}

static bool read_list(struct scanner *scanner, const char *list)
{
    struct import_file *file = scanner->file;
    if (take_sign(scanner, SLICE("]")))
        return true;
    size_t number = 0;
    do {
        if (file->is_abandoned)
            return error_set(scanner->error, "the client has gone");
        json_t *item = read_value(scanner);
        bool ok = item && keep_item(file, list, item, scanner->error);
        json_decref(item);
        number++;
        if (!ok)
            return error_wrap(scanner->error, "item %zu of '%.64s'", number, list);
    } while (take_sign(scanner, SLICE(",")));
    if (!find_kind(file, list, NULL))
        shortfalls_add(&file->shortfalls, "the list '%.64s' is left out: %s", list,
                       file->vhost ? "it is no part of a virtual host" : "StoatMQ doesn't know it");
    return take_sign(scanner, SLICE("]")) || report_syntax(scanner, 0, "',' or ']' expected");
}

/* Those that are no lists say where the file is from. */
static bool read_member_value(struct scanner *scanner, const char *name)
{
    if (take_sign(scanner, SLICE("[")))
        return read_list(scanner, name);
    json_t *value = read_value(scanner);
    bool ok = value && (json_is_null(value) || !find_kind(scanner->file, name, NULL) ||
                        error_set(scanner->error, "'%s' must be a list", name));
    json_decref(value);
    return ok;
}

static bool read_member(struct scanner *scanner)
{
    json_t *name = read_value(scanner);
    bool ok = name && (json_is_string(name) && take_sign(scanner, SLICE(":"))
                           ? read_member_value(scanner, json_string_value(name))
                           : report_syntax(scanner, 0, "a name and ':' expected"));
    json_decref(name);
    return ok;
}

static bool read_object(struct scanner *scanner)
{
    if (!take_sign(scanner, SLICE("{")))
        return report_syntax(scanner, 0, "'{' expected");
    if (take_sign(scanner, SLICE("}")))
        return true;
    do {
        if (!read_member(scanner))
            return false;
    } while (take_sign(scanner, SLICE(",")));
    return take_sign(scanner, SLICE("}")) || report_syntax(scanner, 0, "',' or '}' expected");
}

bool import_file_read(struct import_file *file, struct error *error)
{
    struct scanner scanner = {file, reader_of(buffer_slice(&file->text)), error};
    take_sign(&scanner, SLICE("\xEF\xBB\xBF")); /* the byte order mark of an editor on Windows */
    bool ok = read_object(&scanner);
    skip_blanks(&scanner.rest);
    ok = ok && (scanner.rest.left == 0 || report_syntax(&scanner, 0, "the end expected"));
    buffer_free(&file->text);
    return ok;
}

void import_file_free(struct import_file *file)
{
    buffer_free(&file->text);
    json_decref(file->vhost);
    for (size_t i = 0; i < IMPORT_KIND_COUNT; i++)
        buffer_free(&file->items[i]);
    buffer_free(&file->shortfalls.json);
}
