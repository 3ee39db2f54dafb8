#include "config/environment.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/dotted.h"
#include "config/text.h"

static const struct config_place place = {"environment", 0};

/* A variable that starts with one of these was probably meant for us. */
static const char *const prefixes[] = {
    "STOATMQ_", "CONNECTORS_", "SECURITY_CERT_", "SECURITY_KEY_", "SECURITY_CA_", "KETE_",
};

struct name {
    char *text;
    const struct setting *setting;
};

DEFINE_DEQUE(names, struct name);

struct variable {
    struct slice name;
    struct slice value;
};

/* KubeMQ's name goes before ours, so that ours is applied later and wins. */
static void collect_names(struct names *names, const struct setting *parent, const char *prefix)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        char *text = memory_format("%s_%s", prefix, setting->name);
        for (char *letter = text; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        if (setting->kubemq_variable)
            names_push(names, (struct name){memory_strdup(setting->kubemq_variable), setting});
        if (setting->type == SETTING_SECTION)
            collect_names(names, setting, text);
        else if (!setting->children || setting->is_plain)
            names_push(names, (struct name){memory_strdup(text), setting});
        free(text);
    }
}

/* Docker's --env-file passes on the quotes that a shell would remove. */
static struct slice unquote(struct slice text)
{
    text = config_text_trim(text);
    bool is_quoted = text.size >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
                     text.data[text.size - 1] == text.data[0];
    return is_quoted ? slice_of(text.data + 1, text.size - 2) : text;
}

static struct variable split(const char *assignment)
{
    size_t size = strcspn(assignment, "=");
    const char *value = assignment + size + (assignment[size] == '=');
    return (struct variable){config_text_trim(slice_of(assignment, size)),
                             unquote(slice_of_text(value))};
}

/* For a service named stoatmq-stomp, Kubernetes sets STOATMQ_STOMP_PORT=tcp://address:port. */
static bool is_service_link(struct variable variable, const struct name *name)
{
    return strcmp(name->setting->name, "port") == 0 &&
           slice_starts_with(variable.value, SLICE("tcp://"));
}

static void apply(struct config_draft *draft, const struct setting *setting,
                  struct variable variable)
{
    struct config_tree tree = {0};
    struct config_entry entry = {
        .key = variable.name,
        .place = place,
        .value = setting->type == SETTING_LIST ? config_tree_add_list(&tree, variable.value, place)
                                               : config_tree_add_text(&tree, variable.value),
    };
    config_draft_set(draft, setting, &entry);
    config_tree_free(&tree);
}

static void apply_known(struct config_draft *draft, const struct names *names,
                        char *const *variables)
{
    const struct setting *last_setting = NULL;
    struct variable last = {0};
    for (size_t i = 0; i < names_count(names); i++) {
        const struct name *name = names_at(names, i);
        for (char *const *assignment = variables; *assignment; assignment++) {
            struct variable variable = split(*assignment);
            if (!slice_spells(variable.name, name->text))
                continue;
            if (is_service_link(variable, name)) {
                config_problem_add(&draft->warnings, place,
                                   "warning: %s is the address of a service, and is ignored",
                                   name->text);
                continue;
            }
            if (name->setting == last_setting && !slice_equals(variable.value, last.value))
                config_problem_add(&draft->warnings, place, "warning: %.*s overrides %.*s",
                                   SLICE_ARGS(variable.name), SLICE_ARGS(last.name));
            apply(draft, name->setting, variable);
            last_setting = name->setting;
            last = variable;
        }
    }
}

static bool is_meant_for_us(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (config_text_starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

static struct slice without_prefix(struct slice name)
{
    const uint8_t *rest = memchr(name.data, '_', name.size);
    return slice_of(rest, (size_t)(name.data + name.size - rest));
}

/* The value isn't shown: it may be a secret whose name is misspelled. */
static void warn_if_unknown(struct config_draft *draft, const struct names *names,
                            struct slice name)
{
    const char *nearest = NULL;
    size_t fewest_typos = 3; /* the prefixes make any two names look alike */
    for (size_t i = 0; i < names_count(names); i++) {
        const char *known = names_at(names, i)->text;
        if (slice_spells(name, known))
            return;
        size_t typos = config_text_typos(name, known);
        if (slice_spells(without_prefix(name), strchr(known, '_')))
            typos = 0;
        if (typos < fewest_typos) {
            nearest = known;
            fewest_typos = typos;
        }
    }
    struct buffer line = {0};
    config_put_excerpt(&line, name);
    put_bytes(&line, SLICE(" is not a setting, and is ignored"));
    if (nearest)
        buffer_printf(&line, "; did you mean %s?", nearest);
    config_problem_add(&draft->warnings, place, "warning: %.*s", SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
}

void config_environment_apply(struct config_draft *draft, char *const *variables)
{
    struct names names = {0};
    collect_names(&names, &settings_root, "STOATMQ");
    apply_known(draft, &names, variables);
    struct dotted_source dotted = {.draft = draft, .is_lenient = true};
    for (; *variables; variables++) {
        struct variable variable = split(*variables);
        if (config_text_starts_with(variable.name, "kete."))
            dotted_apply(&dotted, variable.name, variable.value, place);
        else if (is_meant_for_us(variable.name))
            warn_if_unknown(draft, &names, variable.name);
    }
    dotted_source_free(&dotted);
    for (size_t i = 0; i < names_count(&names); i++)
        free(names_at(&names, i)->text);
    names_free(&names);
}
