#include "cli/action.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/percent.h"
#include "cli/display.h"
#include "http/service.h"

const char *order_operand(const struct order *order, size_t number)
{
    return number <= order->operands.count ? order->operands.items[number - 1] : NULL;
}

const char *order_option(const struct order *order, enum option_id id)
{
    return option_value(&order->options, id);
}

int order_fail(const struct order *order, int status, const char *format, ...)
{
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    logger_put_formatted(&line, format, arguments);
    va_end(arguments);
    if (status == EXIT_BAD_OPTIONS)
        buffer_printf(&line, "; see stoatmq %s --help", order->command->name);
    fprintf(stderr, "stoatmq %s: %.*s\n", order->command->name, SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
    return status;
}

void order_add_parameter(struct order *order, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(&order->query, "%c%s=", order->query.size > 0 ? '&' : '?', name);
    percent_encode(&order->query, slice_of_text(value));
}

void order_set_text(struct order *order, const char *field, const char *value)
{
    if (value)
        json_object_set_new(order->fields, field, json_string(value));
}

int order_set_pair(struct order *order, json_t *object, const char *word, char separator)
{
    const char *end = strchr(word, separator);
    if (!end || end == word)
        return order_fail(order, EXIT_BAD_OPTIONS, "'%s' is not NAME%cVALUE", word, separator);
    json_t *value = json_loads(end + 1, JSON_DECODE_ANY, NULL);
    json_object_setn_new(object, word, (size_t)(end - word), value ? value : json_string(end + 1));
    return EXIT_SUCCESS;
}

static void put_escaped(struct buffer *out, struct slice text)
{
    logger_put_escaped(out, text, LOGGER_PLAIN);
}

static void expand(const struct order *order, struct buffer *out, const char *pattern,
                   void (*put_name)(struct buffer *out, struct slice name))
{
    const char *vhost = order_option(order, OPTION_VHOST);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%') {
            put_u8(out, (uint8_t)*at);
        } else if (*++at == 'o') {
            put_bytes(out, order_option(order, OPTION_OPERATOR) ? SLICE("operator-") : SLICE(""));
        } else if (*at == 'V') {
            expand(order, out, vhost ? "/%v" : "", put_name);
        } else if (*at == 'v') {
            put_name(out, slice_of_text(vhost ? vhost : "/"));
        } else {
            put_name(out, slice_of_text(order_operand(order, (size_t)(*at - '0'))));
        }
    }
}

/* Jansson refuses a NUL in a key, and integers beyond 63 bits. Either may be among a message's
 * headers. They are changed only for the eye: --json prints the text as it came. */
static json_t *parse(struct slice text)
{
    struct buffer copy = {0};
    json_t *json = json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, NULL);
    if (json || text.size == 0)
        return json;
    put_bytes(&copy, text);
    for (size_t i = 0; i < copy.size; i += copy.data[i] == '\\' ? 2 : 1)
        if (slice_starts_with(slice_of(copy.data + i, copy.size - i), SLICE("\\u0000")))
            slice_copy(copy.data + i, SLICE("\\u2400"));
    json = json_loadb((const char *)copy.data, copy.size, 0, NULL);
    if (!json)
        json = json_loadb((const char *)copy.data, copy.size, JSON_DECODE_INT_AS_REAL, NULL);
    buffer_free(&copy);
    return json;
}

static void parse_answer(struct order *order)
{
    struct slice text = buffer_slice(&order->answer);
    json_decref(order->json);
    order->json =
        order->skips_parsing && slice_starts_with(text, SLICE("[")) ? json_array() : parse(text);
}

static void fetch_answer(struct order *order, const char *path, struct slice query,
                         struct http_outgoing request, struct error *error)
{
    struct buffer target = {0};
    expand(order, &target, path, percent_encode);
    put_bytes(&target, query);
    request.target = buffer_slice(&target);
    order->status = api_link_ask(order->link, &request, &order->answer, error);
    buffer_free(&target);
    parse_answer(order);
}

static int ask(struct order *order, const char *path, struct slice query,
               struct http_outgoing request)
{
    struct error error;
    if (!order->link && !(order->link = api_link_new(&order->options, &error)))
        return order_fail(order, error.code, "%s", error.message);
    fetch_answer(order, path, query, request, &error);
    if (order->status == 0)
        return order_fail(order, EXIT_NO_BROKER, "%s", error.message);
    bool needs_json =
        order->status == HTTP_OK || (order->status < HTTP_BAD_REQUEST && order->answer.size > 0);
    if (order->status / 100 == 3 || (needs_json && !order->json))
        return order_fail(order, EXIT_NO_BROKER,
                          "the answer, with status %d, is not the management API's", order->status);
    return EXIT_SUCCESS;
}

int order_get(struct order *order, const char *path)
{
    return ask(order, path, SLICE(""), (struct http_outgoing){.method = "GET"});
}

void order_poll(struct order *order, const char *path, struct error *error)
{
    fetch_answer(order, path, SLICE(""), (struct http_outgoing){.method = "GET"}, error);
}

static int fail_for_subject(struct order *order, int status, const char *before, const char *after)
{
    struct buffer subject = {0};
    expand(order, &subject, order->action->subject, put_bytes);
    order_fail(order, status, "%s%.*s%s", before, SLICE_ARGS(buffer_slice(&subject)), after);
    buffer_free(&subject);
    return status;
}

/* What is refused before it reaches a route gets one line of text. A proxy may send a whole page.
 */
static int fail_without_reason(struct order *order)
{
    struct slice text = slice_trim(buffer_slice(&order->answer), SLICE("\r\n"));
    if (order->json || text.size == 0 || slice_has_byte(text, '\n') || slice_has_byte(text, '<'))
        return order_fail(order, EXIT_REQUEST_FAILED, "the answer has the status %d",
                          order->status);
    return order_fail(order, EXIT_REQUEST_FAILED, "%.*s (status %d)", SLICE_ARGS(text),
                      order->status);
}

int order_require_success(struct order *order)
{
    const char *reason = json_string_value(json_object_get(order->json, "reason"));
    json_t *problems = json_object_get(order->json, "problems");
    if (order->status / 100 == 2)
        return EXIT_SUCCESS;
    if (order->status == HTTP_NOT_FOUND && order->action->subject && reason)
        return fail_for_subject(order, EXIT_NOT_FOUND, "there is no ", "");
    if (order->status == HTTP_UNAUTHORIZED && (!reason || strcmp(reason, "Not_Authorized") == 0))
        return order_fail(order, EXIT_REQUEST_FAILED, "the login was refused");
    if (!reason)
        return fail_without_reason(order);
    for (size_t i = 0; i < json_array_size(problems); i++)
        order_fail(order, EX_CONFIG, "%.*s", SLICE_ARGS(json_slice(json_array_get(problems, i))));
    return order_fail(order, json_array_size(problems) > 0 ? EX_CONFIG : EXIT_REQUEST_FAILED, "%s",
                      reason);
}

int order_require_absence(struct order *order)
{
    int status = order_get(order, order->path);
    if (status != EXIT_SUCCESS || order->status == HTTP_NOT_FOUND)
        return status;
    return order->status == HTTP_OK
               ? fail_for_subject(order, EXIT_REQUEST_FAILED, "there is a ", " already")
               : order_require_success(order);
}

void order_replace_answer(struct order *order, json_t *json)
{
    json_decref(order->json);
    order->json = json;
    order->answer.size = 0;
    json_tree_put(&order->answer, json);
}

size_t order_put_lines(struct order *order, const char *prefix, const char *member)
{
    json_t *lines = json_object_get(order->json, member);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        put_bytes(&order->out, slice_of_text(prefix));
        sheet_put_value(&order->out, json_array_get(lines, i), FORM_TEXT);
        put_u8(&order->out, '\n');
    }
    return json_array_size(lines);
}

static int ask_own_question(struct order *order)
{
    const char *method = order->action->method ? order->action->method : "GET";
    if (method[0] == 'P' && order->body.size == 0)
        json_tree_put(&order->body, order->fields);
    struct http_outgoing request = {.method = method,
                                    .headers = buffer_slice(&order->headers),
                                    .body = buffer_slice(&order->body)};
    int status = ask(order, order->path, buffer_slice(&order->query), request);
    return status != EXIT_SUCCESS ? status : order_require_success(order);
}

/* A part that the user has no right to is left out, and so is the envelope of a page. */
static int add_part(struct order *order, const struct view *view)
{
    json_t *whole = json_incref(order->json);
    int status = order_get(order, view->path);
    if (status == EXIT_SUCCESS && order->status != HTTP_UNAUTHORIZED) {
        json_t *items = json_object_get(order->json, "items");
        status = order_require_success(order);
        json_object_set(whole, view->member, items ? items : order->json);
    }
    order_replace_answer(order, whole);
    return status;
}

static int gather(struct order *order)
{
    const struct action *action = order->action;
    int status = action->prepare ? action->prepare(order) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS && action->path)
        status = ask_own_question(order);
    for (const struct view *view = action->views; view && (view->columns || view->path); view++)
        if (status == EXIT_SUCCESS && view->path && order->json)
            status = add_part(order, view);
    return status;
}

static void put_view(struct buffer *out, json_t *json, const struct view *view)
{
    json_t *part = sheet_find(json, view->member ? view->member : "");
    if (!part || !view->columns ||
        (view->title && json_is_array(part) && json_array_size(part) == 0))
        return;
    if (out->size > 0)
        put_u8(out, '\n');
    if (view->title)
        buffer_printf(out, "%s\n", view->title);
    (json_is_array(part) ? sheet_put : sheet_put_record)(out, part, view->columns);
}

static int print(struct order *order, int status)
{
    const struct action *action = order->action;
    struct buffer *out = &order->out;
    if (order_option(order, OPTION_JSON)) {
        out->size = 0;
        (isatty(STDOUT_FILENO) ? display_put_harmless : put_bytes)(out,
                                                                   buffer_slice(&order->answer));
        put_bytes(out, out->size > 0 ? SLICE("\n") : SLICE("{}\n"));
    } else if (action->done && status == EXIT_SUCCESS) {
        expand(order, out, action->done, put_escaped);
        put_u8(out, '\n');
    } else {
        for (const struct view *view = action->views; view && (view->columns || view->path); view++)
            put_view(out, order->json, view);
    }
    if ((out->size > 0 && fwrite(out->data, out->size, 1, stdout) != 1) || fflush(stdout) != 0)
        return order_fail(order, EX_IOERR, "can't write the output: %s", strerror(errno));
    return status;
}

int order_carry_out(struct order *order)
{
    order->path = order->action->path;
    order->fields = memory_check(json_object());
    int status = gather(order);
    if (status == EXIT_SUCCESS && order->action->conclude)
        status = order->action->conclude(order);
    return status <= EXIT_FAILURE ? print(order, status) : status;
}

void order_free(struct order *order)
{
    api_link_free(order->link);
    options_free(&order->options);
    json_decref(order->fields);
    json_decref(order->json);
    buffer_free(&order->query);
    buffer_free(&order->headers);
    buffer_free(&order->body);
    buffer_free(&order->answer);
    buffer_free(&order->out);
}
