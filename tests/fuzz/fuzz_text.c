/* The small parsers: STOMP's frames and destinations, times, numbers, and what the tools read. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/decimal.h"
#include "base/logger.h"
#include "base/rfc3339.h"
#include "bench/amqp_driver.h"
#include "bench/stomp_driver.h"
#include "broker/terms.h"
#include "config/cgroup.h"
#include "stomp/destination.h"
#include "stomp/frame.h"
#include "support/fuzz.h"

static void put_frame(struct buffer *out, const struct stomp_frame *frame)
{
    put_bytes(out, frame->command);
    put_bytes(out, SLICE("\n"));
    for (size_t i = 0; i < frame->header_count; i++)
        stomp_put_header(out, STOMP_1_2, frame->headers[i].name, frame->headers[i].value);
    put_bytes(out, SLICE("\n"));
    put_bytes(out, frame->body);
    put_u8(out, '\0');
}

/* Writes out again, in STOMP 1.2, the frames that `input` holds. Returns false if one is bad. */
static bool transcribe(struct stomp_parser parser, struct slice input, size_t piece_bytes,
                       struct buffer *out)
{
    struct buffer unescaped = {0};
    struct buffer unread = {0};
    enum stomp_parse_result result = STOMP_INCOMPLETE;
    struct stomp_frame frame;
    struct error error;
    parser.unescaped = &unescaped;
    for (struct reader pieces = reader_of(input); pieces.left > 0 && result != STOMP_FAILED;) {
        put_bytes(&unread, read_bytes(&pieces, MIN(piece_bytes, pieces.left)));
        struct reader rest = reader_of(buffer_slice(&unread));
        while ((result = stomp_parse(&parser, &rest, &frame, &error)) == STOMP_PARSED)
            put_frame(out, &frame);
        buffer_drop_front(&unread, unread.size - rest.left);
    }
    stomp_parser_free(&parser);
    buffer_free(&unread);
    buffer_free(&unescaped);
    return result != STOMP_FAILED;
}

/* A byte of options, then frames. Neither splitting nor rewriting them may change what they say. */
static void fuzz_frames(struct slice input)
{
    struct reader reader = reader_of(input);
    uint8_t options = read_u8(&reader);
    struct slice frames = read_rest(&reader);
    struct stomp_parser parser = {.version = options % 3,
                                  .body_max_bytes = 100,
                                  .lenient_head_max_bytes = options & 0x80 ? MIB : 0};
    struct buffer whole = {0};
    struct buffer split = {0};
    struct buffer again = {0};
    bool is_good = transcribe(parser, frames, SIZE_MAX, &whole);
    assert(transcribe(parser, frames, 1 + options % 16 + frames.size / 64, &split) == is_good);
    assert(slice_equals(buffer_slice(&split), buffer_slice(&whole)));

    parser.version = STOMP_1_2;
    parser.lenient_head_max_bytes = MIB;
    if (!memchr(frames.data, '\r', frames.size)) { /* a command can't escape one */
        assert(transcribe(parser, buffer_slice(&whole), SIZE_MAX, &again));
        assert(slice_equals(buffer_slice(&again), buffer_slice(&whole)));
    }
    buffer_free(&again);
    buffer_free(&split);
    buffer_free(&whole);
}

static void fuzz_destination(struct slice text)
{
    struct stomp_destination destination;
    struct error error;
    for (enum stomp_default_pattern bare = 0; bare <= STOMP_DEFAULT_NONE; bare++) {
        if (!destination_parse(&destination, text, bare, &error))
            continue;
        assert(destination.exchange.size + destination.key.size <=
               sizeof destination.storage + strlen("amq.topic"));
        struct message *message =
            memory_check(message_new(destination.exchange, destination.key, SLICE("\0\0"), 0));
        struct buffer route = {0};
        destination_put_route(&route, message);
        assert(slice_is_utf8(buffer_slice(&route)));
        buffer_free(&route);
        message_unref(message);
    }
}

static void fuzz_time(struct slice text)
{
    const uint64_t year_10001_ms = UINT64_C(253433923200000);
    uint64_t time_ms;
    assert(!rfc3339_parse(text, &time_ms) || time_ms < year_10001_ms);
    interval_read(text, &time_ms);
}

static void fuzz_decimal(struct slice input)
{
    uint64_t value;
    bool is_negative;
    if (!decimal_parse_signed(input, &value, &is_negative))
        return;
    char *text = fuzz_text_of(slice_trim(input, SLICE("+-")));
    assert(value == strtoull(text, NULL, 10));
    free(text);

    struct buffer digits = {0};
    uint64_t reread;
    put_decimal(&digits, value);
    assert(decimal_parse_clamped(buffer_slice(&digits), &reread) && reread == value);
    buffer_free(&digits);
}

static void fuzz_logged_text(struct slice text)
{
    for (enum logger_format format = LOGGER_JSON; format <= LOGGER_PLAIN; format++) {
        struct buffer line = {0};
        logger_put_escaped(&line, text, format);
        assert(slice_is_utf8(buffer_slice(&line)));
        for (size_t i = 0; i < line.size; i++)
            assert(line.data[i] >= ' ');
        buffer_free(&line);
    }
}

static void fuzz_url(struct slice input)
{
    char *text = fuzz_text_of(input);
    struct bench_url url;
    struct error error;
    if (bench_url_parse(text, &url, &error))
        assert(url.host[0] != '\0' && url.port > 0 && strlen(url.password) < URL_PART_BYTES);
    free(text);
}

/* One to a line. */
static void fuzz_bench_arguments(struct slice input)
{
    char *arguments[16] = {memory_strdup("bench")};
    int count = 1;
    for (struct reader lines = reader_of(input); lines.left > 0 && count < 15;)
        arguments[count++] = fuzz_text_of(fuzz_read_line(&lines));
    bench_options_parse(count, arguments, &(struct bench_options){0}, &(struct error){0});
    while (count > 0)
        free(arguments[--count]);
}

static void read_events(const struct bench_driver *driver, struct slice input)
{
    struct bench_options options = {.name = "q", .publishers = 1, .queues = 1, .size_bytes = 16};
    struct bench_client *client = memory_zalloc(driver->client_bytes);
    *client = (struct bench_client){&options, driver, {.fd = -1, .unread = reader_of(input)}};
    if (driver->init)
        driver->init(client);
    struct bench_event event;
    struct error error;
    while (driver->next_event(client, &event, &error) && event.kind != BENCH_EVENT_NONE)
        driver->acknowledge(client);
    if (driver->release)
        driver->release(client);
    buffer_free(&client->wire.output);
    free(client);
}

/* What a broker sends to the load tool. */
static void fuzz_bench_events(struct slice input)
{
    read_events(&bench_amqp_driver, input);
    read_events(&bench_stomp_driver, input);
}

static void write_under(const char *root, const char *name, struct slice bytes)
{
    char *path = memory_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert(file);
    fwrite(bytes.data, 1, bytes.size, file);
    fclose(file);
    free(path);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

/* A limit on one line, then /proc/self/cgroup. */
static void fuzz_cgroup(struct slice input)
{
    char root[] = "/tmp/stoatmq-fuzz-XXXXXX";
    if (memmem(input.data, input.size, "..", 2) || !mkdtemp(root)) /* nothing outside is read */
        return;
    struct reader reader = reader_of(input);
    write_under(root, "sys/fs/cgroup/memory.max", fuzz_read_line(&reader));
    write_under(root, "proc/self/cgroup", read_rest(&reader));
    assert(cgroup_memory_limit_bytes(root) > 0);
    nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void fuzz_text(struct slice input)
{
    static const struct fuzz_choice choices[] = {
        {'f', fuzz_frames},          {'d', fuzz_destination},  {'t', fuzz_time},
        {'n', fuzz_decimal},         {'l', fuzz_logged_text},  {'u', fuzz_url},
        {'a', fuzz_bench_arguments}, {'e', fuzz_bench_events}, {'c', fuzz_cgroup},
    };
    fuzz_choose(choices, COUNT_OF(choices), input);
}
