#include "config/secret_file.h"

#include <stdlib.h>

#include "config/encoding.h"
#include "config/file.h"
#include "config/origins.h"
#include "config/rows.h"
#include "config/text.h"
#include "config/value.h"

static bool read_secret(const char *path, char **secret, struct error *error)
{
    static const struct setting line = {.type = SETTING_SECRET, .min = 1, .max = SECRET_MAX_BYTES};
    struct buffer bytes = {0};
    struct buffer text = {0};
    struct buffer ignored = {0};
    bool ok = config_read_file(path, &bytes, error);
    if (ok && !(config_decode("", buffer_slice(&bytes), &text, &ignored) &&
                setting_parse_value(&line, config_text_trim(buffer_slice(&text)), secret)))
        ok = error_set(error, "it must hold one line of text, of 1 to %d bytes", SECRET_MAX_BYTES);
    buffer_free(&ignored);
    buffer_free(&text);
    buffer_free(&bytes);
    return ok;
}

const struct config_origin *config_read_secret(struct config_draft *draft, char **secret,
                                               char *const *path)
{
    const struct config_origin *direct = config_draft_find_text(draft, secret);
    const struct config_origin *filed = config_draft_find_text(draft, path);
    struct error error;
    if (direct && filed)
        config_report_rivals(draft, filed, direct);
    else if (filed && !filed->is_refused && !read_secret(*path, secret, &error))
        config_problem_add(draft->problems, filed->place, "%s is \"%s\": %s", filed->key, *path,
                           error.message);
    return direct ? direct : filed;
}
