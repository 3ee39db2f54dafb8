#include "config/suggest.h"

#include "config/allowed.h"
#include "config/text.h"

struct guess {
    const struct setting *parent;
    const struct setting *setting;
    size_t typos;
};

static void guess_child(struct guess *best, const struct setting *parent, struct slice key)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        size_t typos = config_text_typos(key, parent->children[i].name);
        if (typos < best->typos)
            *best = (struct guess){parent, &parent->children[i], typos};
    }
}

static void guess_anywhere(struct guess *best, const struct setting *parent, struct slice key)
{
    guess_child(best, parent, key);
    for (size_t i = 0; i < parent->child_count; i++) {
        if (!parent->children[i].stands_apart)
            guess_anywhere(best, &parent->children[i], key);
    }
}

/* By its children, because an item of a list or a map is judged by a copy of its row. */
static bool holds(const struct setting *outer, const struct setting *section)
{
    for (size_t i = 0; i < outer->child_count; i++) {
        if (holds(&outer->children[i], section))
            return true;
    }
    return outer->children == section->children;
}

static const struct setting *find_part_apart(const struct setting *section)
{
    for (size_t i = 0; i < settings_root.child_count; i++) {
        const struct setting *part = &settings_root.children[i];
        if (part->stands_apart && holds(part, section))
            return part;
    }
    return NULL;
}

/* Documentation writes nesting as "logs.level", and people copy that. */
static struct slice after_last_dot(struct slice key)
{
    const uint8_t *dot = memrchr(key.data, '.', key.size);
    return dot ? slice_of(dot + 1, (size_t)(key.data + key.size - dot - 1)) : key;
}

/* A key from another section has to be spelled right: a near miss there is mostly chance. So is a
 * match in another list, such as a listener's `name` for a user's. */
static struct guess guess_misplaced(const struct setting *parent, struct slice key)
{
    struct guess guess = {.typos = 1};
    guess_anywhere(&guess, parent, key);
    if (guess.setting || parent == &settings_of_acl)
        return guess;
    const struct setting *part = find_part_apart(parent);
    guess_anywhere(&guess, part ? part : &settings_root, key);
    bool is_in_other_list = guess.setting && parent->item_size > 0 && guess.parent->item_size > 0;
    return is_in_other_list ? (struct guess){0} : guess;
}

void setting_put_suggestion(struct buffer *line, const struct setting *parent, struct slice key)
{
    struct guess best = {.typos = SIZE_MAX};
    guess_child(&best, parent, key);
    struct guess misplaced = guess_misplaced(parent, after_last_dot(key));
    if (misplaced.setting && best.typos > 1)
        best = misplaced;

    if (!best.setting) {
        put_bytes(line, SLICE("use "));
        setting_put_keys(line, parent);
    } else if (best.parent == parent) {
        buffer_printf(line, "did you mean %s?", best.setting->name);
    } else if (best.parent == &settings_root) {
        buffer_printf(line, "did you mean %s, at the top level?", best.setting->name);
    } else if (best.parent->type == SETTING_MAP) {
        buffer_printf(line, "did you mean %s, right under the route's name?", best.setting->name);
    } else {
        buffer_printf(line, "did you mean %s, nested under %s?", best.setting->name,
                      best.parent->name);
    }
}
