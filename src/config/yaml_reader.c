/* Each read_* function starts on the first event of its value and ends on the last. It returns NULL
 * when reading can't go on, and a refused node when only that value is lost. */
#include "config/yaml_reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <yaml.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/reader.h"
#include "config/encoding.h"
#include "config/secrets.h"

struct anchor {
    const struct config_node *node; /* NULL until its value ends */
    size_t value_count;
    struct anchor *older;
    char name[];
};

struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct slice text;
    const char *path;
    struct config_tree *tree;
    struct buffer *problems;
    struct map anchors_by_name;
    struct anchor *newest_anchor;
    size_t depth;
    size_t value_count;
    bool is_in_secret; /* which, without quotes, may pass for an alias or a tag */
};

static const struct config_node *read_value(struct yaml_reader *reader);

static struct config_place here(const struct yaml_reader *reader)
{
    return (struct config_place){reader->path, reader->event.start_mark.line + 1};
}

static void report_syntax_error(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    struct config_place place = {reader->path, parser->problem_mark.line + 1};
    int next = parser->buffer.pointer < parser->buffer.last ? *parser->buffer.pointer : 0;

    if (parser->error == YAML_READER_ERROR) {
        place.line = config_line_of(reader->text, parser->problem_offset);
        config_problem_add(reader->problems, place, "not valid YAML: %s", problem);
    } else if (parser->error == YAML_SCANNER_ERROR && next == '\t') {
        config_problem_add(reader->problems, place, "not valid YAML: a tab; indent with spaces");
    } else if (strstr(problem, "cannot start any token")) {
        config_problem_add(reader->problems, place,
                           "not valid YAML: a stray %c; remove it, or quote the value", next);
    } else if (parser->context) {
        config_problem_add(reader->problems, place, "not valid YAML: %s, %s from line %zu", problem,
                           parser->context, parser->context_mark.line + 1);
    } else {
        config_problem_add(reader->problems, place, "not valid YAML: %s", problem);
    }
}

static bool advance(struct yaml_reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    report_syntax_error(reader);
    return false;
}

static bool count_values(struct yaml_reader *reader, size_t count)
{
    reader->value_count += count;
    if (reader->value_count <= CONFIG_YAML_MAX_VALUES)
        return true;
    config_problem_add(reader->problems, here(reader),
                       "more than %d keys and values, counting what aliases stand for",
                       CONFIG_YAML_MAX_VALUES);
    return false;
}

/* YAML lets a name be used again; aliases after that mean the new value. */
static struct anchor *define_anchor(struct yaml_reader *reader, const char *name)
{
    size_t size = strlen(name);
    struct anchor *anchor = memory_zalloc(sizeof *anchor + size);
    struct slice key = slice_of(memcpy(anchor->name, name, size), size);
    if (map_get(&reader->anchors_by_name, key))
        map_remove(&reader->anchors_by_name, key);
    map_put(&reader->anchors_by_name, key, anchor);
    anchor->older = reader->newest_anchor;
    reader->newest_anchor = anchor;
    return anchor;
}

static const struct config_node *read_alias(struct yaml_reader *reader)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&reader->anchors_by_name, slice_of_text(name));
    if (anchor && anchor->node)
        return count_values(reader, anchor->value_count) ? anchor->node : NULL;

    config_problem_add(
        reader->problems, here(reader), "the alias *%.80s %s", reader->is_in_secret ? "..." : name,
        anchor ? "is inside the value that it stands for" : "has no anchor of that name before it");
    return count_values(reader, 1) ? config_tree_add(reader->tree, CONFIG_NODE_REFUSED) : NULL;
}

static const struct config_node *read_scalar(struct yaml_reader *reader)
{
    const yaml_event_t *event = &reader->event;
    struct slice text = slice_of(event->data.scalar.value, event->data.scalar.length);
    const char *tag = (const char *)event->data.scalar.tag;
    bool is_bare = !tag && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool says_null = text.size == 0 || slice_spells(text, "~") || slice_spells(text, "null");

    if ((is_bare && says_null) || (tag && strcmp(tag, YAML_NULL_TAG) == 0))
        return config_tree_add(reader->tree, CONFIG_NODE_EMPTY);
    return config_tree_add_text(reader->tree, text);
}

static const struct config_node *read_list(struct yaml_reader *reader)
{
    struct config_node *list = config_tree_add(reader->tree, CONFIG_NODE_LIST);
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return list;
        struct config_entry item = {.place = here(reader)};
        item.value = read_value(reader);
        if (!item.value)
            break;
        config_entries_push(&list->entries, item);
    }
    return NULL;
}

static void inherit_map(struct yaml_reader *reader, struct config_node *map,
                        const struct config_entry *base)
{
    if (base->value->kind != CONFIG_NODE_MAP) {
        if (base->value->kind != CONFIG_NODE_REFUSED)
            config_problem_add(reader->problems, base->place, "<< takes a map or a list of maps");
        return;
    }
    const struct config_entry *last = config_entries_last(&map->entries);
    size_t first_layer = last ? last->layer + 1 : 1;
    for (size_t i = 0; i < config_entries_count(&base->value->entries); i++) {
        struct config_entry entry = *config_entries_at(&base->value->entries, i);
        entry.layer += first_layer;
        config_entries_push(&map->entries, entry);
    }
}

static void inherit(struct yaml_reader *reader, struct config_node *map,
                    const struct config_entry *merge)
{
    if (merge->value->kind != CONFIG_NODE_LIST) {
        inherit_map(reader, map, merge);
        return;
    }
    for (size_t i = 0; i < config_entries_count(&merge->value->entries); i++)
        inherit_map(reader, map, config_entries_at(&merge->value->entries, i));
}

static const struct config_node *read_map(struct yaml_reader *reader)
{
    struct config_node *map = config_tree_add(reader->tree, CONFIG_NODE_MAP);
    struct config_entry merge = {0};
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            if (merge.value)
                inherit(reader, map, &merge);
            return map;
        }
        struct config_entry entry = {.place = here(reader)};
        const struct config_node *key = read_value(reader);
        reader->is_in_secret = key && secret_is_promised_by(key->text);
        entry.value = key && advance(reader) ? read_value(reader) : NULL;
        reader->is_in_secret = false;
        if (!entry.value)
            break;

        entry.key = key->text;
        if (key->kind == CONFIG_NODE_REFUSED)
            continue;
        if (entry.key.size == 0)
            config_problem_add(reader->problems, entry.place, "a key must be a word");
        else if (!slice_equals(entry.key, SLICE("<<")))
            config_entries_push(&map->entries, entry);
        else if (merge.value)
            config_problem_add(reader->problems, entry.place,
                               "<< is repeated; merge several maps with <<: [*a, *b]");
        else
            merge = entry;
    }
    return NULL;
}

/* Other tools give meaning to tags such as !env, so ignoring one would misread its value. */
static bool check_tag(struct yaml_reader *reader, const char *tag)
{
    static const char *const plain_tags[] = {
        YAML_NULL_TAG,  YAML_BOOL_TAG, YAML_STR_TAG, YAML_INT_TAG,
        YAML_FLOAT_TAG, YAML_SEQ_TAG,  YAML_MAP_TAG, "tag:yaml.org,2002:merge",
    };
    for (size_t i = 0; i < COUNT_OF(plain_tags); i++) {
        if (strcmp(tag, plain_tags[i]) == 0)
            return true;
    }
    config_problem_add(reader->problems, here(reader),
                       "the tag %.80s is not supported; write the value itself",
                       reader->is_in_secret ? "!..." : tag);
    return false;
}

static const struct config_node *
read_labelled(struct yaml_reader *reader, const yaml_char_t *anchor_name, const yaml_char_t *tag,
              const struct config_node *(*read_content)(struct yaml_reader *))
{
    size_t count_before = reader->value_count;
    if (!count_values(reader, 1))
        return NULL;
    if (reader->depth == CONFIG_YAML_MAX_DEPTH) {
        config_problem_add(reader->problems, here(reader), "nested more than %d levels deep",
                           CONFIG_YAML_MAX_DEPTH);
        return NULL;
    }
    struct anchor *anchor = anchor_name ? define_anchor(reader, (const char *)anchor_name) : NULL;
    bool is_refused = tag && !check_tag(reader, (const char *)tag);

    reader->depth++;
    const struct config_node *node = read_content(reader);
    reader->depth--;

    if (node && is_refused)
        node = config_tree_add(reader->tree, CONFIG_NODE_REFUSED);
    if (anchor) {
        anchor->node = node;
        anchor->value_count = reader->value_count - count_before;
    }
    return node;
}

static const struct config_node *read_value(struct yaml_reader *reader)
{
    const yaml_event_t *event = &reader->event;
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return read_alias(reader);
    case YAML_SEQUENCE_START_EVENT:
        return read_labelled(reader, event->data.sequence_start.anchor,
                             event->data.sequence_start.tag, read_list);
    case YAML_MAPPING_START_EVENT:
        return read_labelled(reader, event->data.mapping_start.anchor,
                             event->data.mapping_start.tag, read_map);
    default:
        assert(event->type == YAML_SCALAR_EVENT);
        return read_labelled(reader, event->data.scalar.anchor, event->data.scalar.tag,
                             read_scalar);
    }
}

/* Templates leave stray "---" lines behind, so empty documents don't count. */
static const struct config_node *read_stream(struct yaml_reader *reader)
{
    const struct config_node *root = config_tree_add(reader->tree, CONFIG_NODE_EMPTY);
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;

        struct config_place start = here(reader);
        const struct config_node *document = advance(reader) ? read_value(reader) : NULL;
        if (!document)
            break;
        if (root->kind == CONFIG_NODE_EMPTY)
            root = document;
        else if (document->kind != CONFIG_NODE_EMPTY)
            config_problem_add(reader->problems, start,
                               "a second YAML document; remove the \"---\" or use two files");
    }
    return NULL;
}

/* Text pasted from a web page has no-break spaces where YAML needs plain ones: in the indentation
 * and after a key. Those are replaced; from the start of a value on, a line is left alone. */
static void put_with_plain_spaces(struct buffer *plain, struct slice text)
{
    static const char no_break[] = "\xC2\xA0";
    bool is_after_key = false;
    bool is_in_value = false;
    for (struct reader rest = reader_of(text); rest.left > 0;) {
        if (!is_in_value &&
            slice_starts_with(slice_of(rest.next, rest.left), slice_of_text(no_break))) {
            read_bytes(&rest, strlen(no_break));
            put_u8(plain, ' ');
            continue;
        }
        uint8_t byte = read_u8(&rest);
        put_u8(plain, byte);
        if (byte == '\n')
            is_after_key = is_in_value = false;
        else if (byte == ':' && !is_after_key)
            is_after_key = true;
        else if (byte != ' ' && (is_after_key || !(isalnum(byte) || byte == '_' || byte == '-')))
            is_in_value = true;
    }
}

const struct config_node *config_yaml_read(struct config_tree *tree, const char *path,
                                           struct slice text, struct buffer *problems)
{
    struct yaml_reader reader = {.path = path, .tree = tree, .problems = problems};
    if (!yaml_parser_initialize(&reader.parser)) {
        config_problem_add(problems, (struct config_place){path, 0}, "out of memory");
        return NULL;
    }
    struct buffer plain = {0};
    buffer_reserve(&plain, text.size); /* libyaml takes no NULL, even for an empty file */
    put_with_plain_spaces(&plain, text);
    reader.text = buffer_slice(&plain);
    yaml_parser_set_input_string(&reader.parser, plain.data, plain.size);

    const struct config_node *root = read_stream(&reader);

    map_free(&reader.anchors_by_name);
    while (reader.newest_anchor) {
        struct anchor *anchor = reader.newest_anchor;
        reader.newest_anchor = anchor->older;
        free(anchor);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    buffer_free(&plain);
    return root;
}
