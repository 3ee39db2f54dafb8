/* All that C sees of toml++. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum config_toml_kind {
    CONFIG_TOML_STRING,
    CONFIG_TOML_ARRAY,
    CONFIG_TOML_TABLE,
};

/* Its texts last only for the call that it is passed to. */
struct config_toml_value {
    enum config_toml_kind kind;
    size_t line;
    const char *key; /* empty in an array */
    size_t key_size;
    const char *text; /* of a string; any other scalar passes as an empty one */
    size_t text_size;
};

struct config_toml_handler {
    void *context;
    /* Returns what is to be the `parent` of the value's own members. */
    void *(*on_value)(void *context, void *parent, const struct config_toml_value *value);
    void (*on_error)(void *context, size_t line, const char *description);
};

/* Reports either every value, in the order of the text, or one error. */
bool config_toml_parse(const char *text, size_t size, const struct config_toml_handler *handler,
                       void *root);

#ifdef __cplusplus
}
#endif
