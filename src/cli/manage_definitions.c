/* `definitions`. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "cli/action.h"
#include "cli/display.h"
#include "config/encoding.h"

#define DEFINITIONS_MAX_BYTES (256 * MIB)

static bool is_standard_stream(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

/* It holds the hashes of passwords, so a new file is for its owner alone. */
static bool write_privately(const char *path, struct slice bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : memory_check(fdopen(fd, "w"));
    bool is_written =
        file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && putc('\n', file) != EOF;
    return file && fclose(file) == 0 && is_written;
}

static int save_definitions(struct order *order)
{
    const char *path = order_operand(order, 1);
    if (is_standard_stream(path)) {
        (isatty(STDOUT_FILENO) ? display_put_harmless : put_bytes)(&order->out,
                                                                   buffer_slice(&order->answer));
        put_u8(&order->out, '\n');
        return EXIT_SUCCESS;
    }
    if (!write_privately(path, buffer_slice(&order->answer)))
        return order_fail(order, EX_IOERR, "can't write %s: %s", path, strerror(errno));
    order->answer.size = 0;
    return EXIT_SUCCESS;
}

/* PowerShell's > writes UTF-16, which the API doesn't take. */
static int decode_definitions(struct order *order, const char *path)
{
    struct buffer text = {0};
    struct buffer problem = {0};
    int status = EXIT_SUCCESS;
    if (!config_decode(path, buffer_slice(&order->body), &text, &problem))
        status = order_fail(order, EX_IOERR, "can't read %.*s",
                            SLICE_ARGS(slice_trim(buffer_slice(&problem), SLICE("\n"))));
    else if (text.size == 0)
        status = order_fail(order, EX_IOERR, "can't read %s: it is empty", path);
    buffer_free(&problem);
    buffer_free(&order->body);
    order->body = text;
    return status;
}

static int load_definitions(struct order *order)
{
    const char *path = order_operand(order, 1);
    struct buffer *body = &order->body;
    FILE *file = is_standard_stream(path) ? stdin : fopen(path, "re");
    while (file && !feof(file) && !ferror(file) && body->size <= DEFINITIONS_MAX_BYTES)
        body->size += fread(buffer_reserve(body, BUFSIZ), 1, BUFSIZ, file);
    const char *fault = !file || ferror(file)                ? strerror(errno)
                        : body->size > DEFINITIONS_MAX_BYTES ? "it is too large"
                                                             : NULL;
    if (file && file != stdin)
        fclose(file);
    return fault ? order_fail(order, EX_IOERR, "can't read %s: %s", path, fault)
                 : decode_definitions(order, path);
}

static int report_import(struct order *order)
{
    if (order_put_lines(order, "Not honoured: ", "not_honoured") == 0)
        return EXIT_SUCCESS;
    put_bytes(&order->out, SLICE("Imported the rest.\n"));
    return EXIT_FAILURE;
}

const struct management_command definitions_command = {
    "definitions",
    ACTIONS({"export", "[FILE]",
             "Writes users, virtual hosts, policies, exchanges, queues and bindings as JSON.",
             TAKES(VHOST), .path = "definitions%V", .subject = VHOST_SUBJECT,
             .conclude = save_definitions},
            {"import", "FILE",
             "Adds what such a file has, and exits with 1 if some of it can't be honoured.",
             TAKES(VHOST), "POST", "definitions%V", VHOST_SUBJECT, .done = "Imported.",
             .prepare = load_definitions, .conclude = report_import}),
    "The format is RabbitMQ's. A FILE of - is standard output or input.",
};
