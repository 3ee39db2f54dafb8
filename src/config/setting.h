/* One row of the settings table, and the way from a row to the values that it describes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/slice.h"

/* With the type of the field that each one fills. */
enum setting_type {
    SETTING_SECTION,  /* none; its children are fields of the same struct as its siblings */
    SETTING_LIST,     /* a pointer to structs, of which its children are fields, and a count */
    SETTING_MAP,      /* likewise; each struct starts with its name, a char * */
    SETTING_NAME,     /* char * */
    SETTING_PATH,     /* char * */
    SETTING_HOST,     /* char * */
    SETTING_ORIGIN,   /* char *, as a browser sends it */
    SETTING_PEM,      /* char *, which no problem ever shows: it may hold a private key */
    SETTING_HASH,     /* char *, of a password; never shown either */
    SETTING_SECRET,   /* char *; never shown either */
    SETTING_TEXT,     /* char *, which `check` judges */
    SETTING_PATTERN,  /* char *, a regular expression */
    SETTING_ADDRESS,  /* char *, HOST:PORT, or empty */
    SETTING_BOOLEAN,  /* bool */
    SETTING_NUMBER,   /* uint64_t */
    SETTING_PORT,     /* uint64_t; the empty text, for no port, is 0 */
    SETTING_SIZE,     /* uint64_t, in bytes */
    SETTING_DURATION, /* uint64_t, in milliseconds */
    SETTING_FRACTION, /* double, from 0 to 1 */
    SETTING_CHOICE,   /* an enum, whose values index `choices` */
};

/* For the names in a map. */
struct name_rule {
    bool (*allows)(struct slice name);
    const char *allowed;
};

struct setting {
    const char *name;
    const char *help; /* Markdown: a cell of a table, or for what has a table, paragraphs */
    enum setting_type type;
    size_t offset;
    const char *kubemq_section; /* where KubeMQ's name differs by more than case and underscores */
    const char *kubemq_variable;

    /* As a user would write it. NULL makes the key required, which is only for a list's items,
     * unless `may_be_unset`. */
    const char *default_text;
    bool may_be_unset;
    bool is_needed; /* it has no default, but any source may give it; the rules ask for it */
    bool reloads;   /* with all that is below it */
    bool is_alias;  /* another row shows what it comes to */
    /* Bounds on a quantity, on the bytes of a text, or on the items of a list. */
    uint64_t min;
    uint64_t max;
    bool in_whole_seconds;
    bool takes_java_forms; /* of a duration */
    bool may_span_lines;
    /* Fails with setting_refuse, where `allowed` says it all. */
    bool (*check)(struct slice text, struct error *error);
    const char *allowed;        /* words that can follow "use"; for an address, examples */
    const char *const *choices; /* ends with NULL */

    /* Rows that fill the same uint64_t are forms of one setting; see forms.h. */
    bool is_form;
    const char *yields_to; /* the name of a form that hides this one within a source */
    uint64_t unit_bytes;   /* for a number that counts MiB or GiB, and fills a field of bytes */

    const struct setting *children;
    size_t child_count;
    const char *const *foreign_keys; /* KETE's that mean nothing here; ends with NULL */
    bool stands_apart; /* a key that is unknown inside it isn't looked for outside, nor the reverse
                        */

    size_t count_offset;
    size_t item_size;
    const struct name_rule *names;
    bool is_plain;    /* each item is written as the value of the only child, not as a map */
    bool may_be_text; /* such items may be one text, with commas */
    /* A list that nobody sets has `min` items, where a required key has this value. */
    const char *default_item_text;
    bool is_unique; /* among the items of its list; for texts */
};

/* For a `check` that has nothing to add to `allowed`. */
static inline bool setting_refuse(struct error *error)
{
    *error = (struct error){0};
    return false;
}

static inline bool setting_is_text(const struct setting *setting)
{
    return setting->type >= SETTING_NAME && setting->type <= SETTING_ADDRESS;
}

static inline bool setting_is_secret(const struct setting *setting)
{
    return setting->type == SETTING_PEM || setting->type == SETTING_HASH ||
           setting->type == SETTING_SECRET;
}

/* The child that `key` spells, as in sub_buff_size, sub-buff-size or SubBuffSize, or NULL. */
const struct setting *setting_find_child(const struct setting *parent, struct slice key);
/* Appends its name to a dotted key, and returns the size to cut that back to. */
size_t setting_enter_key(struct buffer *key, const struct setting *setting);
/* The items of `list`, which is a field of `record`. */
struct setting_items {
    uint8_t *first;
    size_t count;
};
struct setting_items setting_get_items(const struct setting *list, const void *record);
void setting_set_items(const struct setting *list, void *record, struct setting_items items);
static inline char *setting_item_name(const void *item)
{
    return *(char *const *)item;
}
/* The item of `map` that has exactly this name, or NULL. */
void *setting_find_item(const struct setting *map, const void *record, struct slice name);
/* Frees the items that were there, and makes `count` zeroed ones. */
struct setting_items setting_reset_items(const struct setting *list, void *record, size_t count);

/* Frees what `setting`, with all below it, holds in `record`. */
void setting_free_value(const struct setting *setting, void *record);
