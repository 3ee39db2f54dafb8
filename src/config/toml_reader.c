/* The text is tidied, parsed by toml++, and turned into a tree, in which KubeMQ's connectors are
 * then moved to the top level. */
#include "config/toml_reader.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/encoding.h"
#include "config/text.h"
#include "config/toml_parser.h"

struct toml_reader {
    const char *path;
    struct config_tree *tree;
    struct buffer *problems;
};

struct tidier {
    struct reader rest;
    struct buffer *out;
    bool is_in_value; /* between a top-level = and the end of its value's last line */
    size_t bracket_count;
    size_t dot_count;
};

static bool is_at(const struct reader *rest, struct slice prefix)
{
    return slice_starts_with(slice_of(rest->next, rest->left), prefix);
}

static size_t count_until(const struct reader *rest, const char *stops)
{
    size_t size = 0;
    while (size < rest->left && !strchr(stops, rest->next[size]))
        size++;
    return size;
}

static void copy(struct tidier *tidier, size_t size)
{
    put_bytes(tidier->out, read_bytes(&tidier->rest, MIN(size, tidier->rest.left)));
}

static void copy_string(struct tidier *tidier)
{
    struct reader *rest = &tidier->rest;
    bool is_long = is_at(rest, SLICE("\"\"\"")) || is_at(rest, SLICE("'''"));
    struct slice quotes = slice_of(rest->next, is_long ? 3 : 1);
    copy(tidier, quotes.size);
    while (rest->left > 0 && !is_at(rest, quotes))
        copy(tidier, quotes.data[0] == '"' && is_at(rest, SLICE("\\")) ? 2 : 1);
    copy(tidier, quotes.size);
    /* A long string may end in quotes of its own. */
    while (is_long && is_at(rest, slice_of(quotes.data, 1)))
        copy(tidier, 1);
}

/* People write True, yes and 30s, which TOML doesn't allow. In quotes, every value means what it
 * would in YAML, and errors show it as it was spelled. */
static bool quote_bare_value(struct tidier *tidier)
{
    struct reader ahead = tidier->rest;
    struct slice word = read_bytes(&ahead, count_until(&ahead, ",]}#\r\n=[{'\""));
    bool is_whole = strchr(",]}#\r\n", read_u8(&ahead)) != NULL;
    if (!is_whole || config_text_trim(word).size == 0)
        return false;
    put_u8(tidier->out, '\'');
    copy(tidier, word.size);
    put_u8(tidier->out, '\'');
    return true;
}

/* Returns whether a value may start after `byte`. */
static bool note_syntax(struct tidier *tidier, uint8_t byte)
{
    if (byte == '.')
        tidier->dot_count++;
    else if (byte == '[' || byte == '{')
        tidier->bracket_count++;
    else if ((byte == ']' || byte == '}') && tidier->bracket_count > 0)
        tidier->bracket_count--;
    else if (byte == '=')
        tidier->is_in_value = true;
    else if (byte == '\n' && tidier->bracket_count == 0)
        tidier->is_in_value = false;

    bool is_separator = byte == '=' || byte == ',' || byte == '[' || byte == '\n';
    if (is_separator)
        tidier->dot_count = 0;
    return is_separator && tidier->is_in_value;
}

/* Lines stay where they are. Fails where the nesting is too deep: toml++ doesn't limit the parts of
 * a key, and recurses over them. */
static bool tidy(struct slice text, struct buffer *out)
{
    struct tidier tidier = {.rest = reader_of(text), .out = out};
    bool may_be_value = false;
    while (tidier.rest.left > 0) {
        uint8_t byte = tidier.rest.next[0];
        bool is_at_value = may_be_value && !isblank(byte);
        if (is_at(&tidier.rest, SLICE("\xC2\xA0"))) {
            read_bytes(&tidier.rest, 2);
            put_u8(out, ' ');
        } else if (byte == '#') {
            copy(&tidier, count_until(&tidier.rest, "\n"));
        } else if (byte == '"' || byte == '\'') {
            copy_string(&tidier);
            may_be_value = false;
        } else if (is_at_value && quote_bare_value(&tidier)) {
            may_be_value = false;
        } else {
            copy(&tidier, 1);
            may_be_value = isblank(byte) ? may_be_value : note_syntax(&tidier, byte);
        }
        if (MAX(tidier.bracket_count, tidier.dot_count + 1) > CONFIG_TOML_MAX_DEPTH)
            return false;
    }
    return true;
}

static void *on_value(void *context, void *parent, const struct config_toml_value *value)
{
    struct toml_reader *reader = context;
    struct config_node *node =
        value->kind == CONFIG_TOML_STRING
            ? config_tree_add_text(reader->tree, slice_of(value->text, value->text_size))
            : config_tree_add(reader->tree, value->kind == CONFIG_TOML_ARRAY ? CONFIG_NODE_LIST
                                                                             : CONFIG_NODE_MAP);
    struct config_entry entry = {
        .key = config_tree_add_text(reader->tree, slice_of(value->key, value->key_size))->text,
        .place = {reader->path, value->line},
        .value = node,
    };
    config_entries_push(&((struct config_node *)parent)->entries, entry);
    return node;
}

static void on_error(void *context, size_t line, const char *description)
{
    struct toml_reader *reader = context;
    static const char preamble[] = "Error ";
    if (strncmp(description, preamble, strlen(preamble)) == 0)
        description += strlen(preamble);
    config_problem_add(reader->problems, (struct config_place){reader->path, line},
                       "not valid TOML: %s", description);
}

static bool is_connectors(const struct config_entry *entry)
{
    return slice_spells(entry->key, "Connectors") && entry->value->kind == CONFIG_NODE_MAP;
}

/* Our own section is the same but for its capital, which is all there is to tell them by. */
static bool is_from_kubemq(const struct config_node *root)
{
    for (size_t i = 0; i < config_entries_count(&root->entries); i++) {
        const struct config_entry *entry = config_entries_at(&root->entries, i);
        if (is_connectors(entry) || slice_equals(entry->key, SLICE("Security")))
            return true;
    }
    return false;
}

static void add_section(struct config_node *root, struct config_entry entry)
{
    const struct config_entry *last_item = config_entries_last(&entry.value->entries);
    entry.may_be_foreign = entry.value->kind == CONFIG_NODE_MAP ||
                           (last_item && last_item->value->kind == CONFIG_NODE_MAP);
    config_entries_push(&root->entries, entry);
}

static const struct config_node *flatten_kubemq(struct config_tree *tree,
                                                const struct config_node *root)
{
    struct config_node *flat = config_tree_add(tree, CONFIG_NODE_MAP);
    struct buffer key = {0};
    for (size_t i = 0; i < config_entries_count(&root->entries); i++) {
        const struct config_entry *entry = config_entries_at(&root->entries, i);
        if (!is_connectors(entry)) {
            add_section(flat, *entry);
            continue;
        }
        for (size_t j = 0; j < config_entries_count(&entry->value->entries); j++) {
            struct config_entry connector = *config_entries_at(&entry->value->entries, j);
            key.size = 0;
            put_bytes(&key, entry->key);
            put_u8(&key, '.');
            put_bytes(&key, connector.key);
            connector.key = config_tree_add_text(tree, buffer_slice(&key))->text;
            add_section(flat, connector);
        }
    }
    buffer_free(&key);
    return flat;
}

const struct config_node *config_toml_read(struct config_tree *tree, const char *path,
                                           struct slice text, struct buffer *problems)
{
    struct toml_reader reader = {path, tree, problems};
    struct config_toml_handler handler = {&reader, on_value, on_error};
    struct config_node *root = config_tree_add(tree, CONFIG_NODE_MAP);
    struct buffer tidied = {0};
    bool is_read = tidy(text, &tidied);
    if (is_read) {
        is_read = config_toml_parse((const char *)tidied.data, tidied.size, &handler, root);
    } else {
        struct config_place place = {path, config_line_of(buffer_slice(&tidied), tidied.size)};
        config_problem_add(problems, place, "nested more than %d levels deep",
                           CONFIG_TOML_MAX_DEPTH);
    }
    buffer_free(&tidied);
    if (!is_read)
        return NULL;
    return is_from_kubemq(root) ? flatten_kubemq(tree, root) : root;
}
