#include "migrate/haul.h"

#include <inttypes.h>
#include <poll.h>

#include "bench/clock.h"
#include "http/request.h"
#include "message/parcel.h"

enum {
    ROUND_MAX = PARCELS_MAX, /* and so the most that a crash can repeat */
    ROUND_BYTES = 32 * MIB,  /* judging by the round before */
    ROUND_GROWTH = 8,
    BLOCKED_PAUSE_MS = 250,
    SETTLING_PAUSE_MS = 5,
    SETTLING_MAX_MS = 5000, /* since the consumer may be somebody's new one */
};

/* The messages of a round that the destination has yet to take. */
struct load {
    struct buffer parcels;
    size_t count;
    struct catch catches[PARCELS_MAX];
    uint64_t stored_tag; /* of the last that it has taken; 0 if there is none */
    uint64_t largest_bytes;
};

static bool is_obstructed(const struct haul *haul)
{
    return haul->obstacle.message[0] != '\0';
}

static bool survive_tap(struct haul *haul, struct error *error)
{
    if (!migration_outlives(haul->migration, error))
        return false;
    error_format(&haul->obstacle, error->code, "at the source, %s", error->message);
    return true;
}

static json_t *offer(struct haul *haul, struct slice parcels, struct error *error)
{
    struct migration *migration = haul->migration;
    json_t *answer =
        peer_post(&migration->destination, "queues/%/%/arrivals?source=%",
                  NAMES(haul->vhost, haul->queue, haul->is_stream ? migration->source_id : ""),
                  "application/octet-stream", parcels, error);
    if (answer) {
        haul->place = member_count(answer, "place", 0);
        haul->room = member_count(answer, "room", UINT64_MAX);
        haul->room_bytes = member_count(answer, "room_bytes", UINT64_MAX);
        haul->body_max_bytes = member_count(answer, "max_body_bytes", 0);
    }
    return answer;
}

/* Waits out an alarm or a quota, up to the time-out. */
static json_t *insist(struct haul *haul, struct slice parcels, struct error *error)
{
    struct migration *migration = haul->migration;
    uint64_t deadline_ns = bench_now_ns() + migration->timeout_s * NS_PER_SECOND;
    json_t *answer;
    while ((answer = offer(haul, parcels, error)) && member_flag(answer, "blocked")) {
        error_format(error, MIGRATION_REFUSED, "the destination takes no messages: %s",
                     member_text(answer, "reason"));
        json_decref(answer);
        if (bench_now_ns() >= deadline_ns || !migration_may_go_on(error))
            return NULL;
        report_progress(&migration->report, "waiting, since %s", error->message);
        poll(NULL, 0, BLOCKED_PAUSE_MS);
    }
    return answer;
}

static bool survive_destination(struct haul *haul, const struct error *error)
{
    int status = haul->migration->destination.status;
    if (status == HTTP_NOT_FOUND)
        error_format(&haul->obstacle, 0, "there is no such queue here");
    else if (status == HTTP_BAD_REQUEST)
        error_format(&haul->obstacle, 0, "%s", error->message);
    return status == HTTP_NOT_FOUND || status == HTTP_BAD_REQUEST;
}

/* Empties the load, whatever comes of it. */
static bool unload(struct haul *haul, struct load *load, struct error *error)
{
    json_t *answer = insist(haul, buffer_slice(&load->parcels), error);
    size_t taken = MIN(member_count(answer, "taken", 0), load->count);
    if (answer && taken < load->count)
        error_format(&haul->obstacle, 0, "here, %s", member_text(answer, "reason"));
    if (taken > 0)
        load->stored_tag = load->catches[taken - 1].tag;
    haul->moved_count += taken;
    load->parcels.size = load->count = 0;
    json_decref(answer);
    return answer || survive_destination(haul, error);
}

/* `catch` is the load's last parcel, unless it was too large. */
static bool load_one(struct haul *haul, struct load *load, struct catch catch, struct error *error)
{
    load->largest_bytes = MAX(load->largest_bytes, catch.body_bytes);
    if (catch.body_bytes <= haul->body_max_bytes) {
        load->catches[load->count++] = catch;
        bool is_full = load->parcels.size >= PARCELS_USUAL_BYTES || load->count == PARCELS_MAX;
        return !is_full || unload(haul, load, error);
    }
    bool ok = load->count == 0 || unload(haul, load, error);
    if (!is_obstructed(haul))
        error_format(&haul->obstacle, 0,
                     "the next has a body of %" PRIu64 " bytes, and the limit here is %" PRIu64,
                     catch.body_bytes, haul->body_max_bytes);
    return ok;
}

/* After a refusal or a failure of the destination, the rest is read and dropped, unacknowledged. */
static bool run_round(struct haul *haul, struct load *load, struct round round, struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    tap_begin_round(tap, round);
    bool ok = true;
    struct error failure;
    enum tap_result result;
    for (;;) {
        bool keeps = ok && !is_obstructed(haul);
        struct catch catch;
        result =
            tap_next(tap, keeps ? &load->parcels : NULL, haul->body_max_bytes, &catch, &failure);
        if (result != TAP_CAUGHT)
            break;
        haul->caught_count++;
        if (keeps)
            ok = load_one(haul, load, catch, error);
        if (!ok || is_obstructed(haul) || (haul->is_stream && catch.place >= haul->end_place))
            tap_cut_round_short(tap);
    }
    if (result == TAP_FAILED && ok) {
        *error = failure;
        return survive_tap(haul, error);
    }
    ok = ok && (load->count == 0 || unload(haul, load, error));
    if (result == TAP_FAILED)
        tap_close(tap);
    else if (load->stored_tag > 0)
        tap_acknowledge(tap, load->stored_tag);
    return ok;
}

static struct round plan_round(const struct haul *haul, uint64_t count, bool is_patient)
{
    struct round round = {ROUND_CONSUMES, haul->queue, (uint16_t)count, haul->place, is_patient};
    if (haul->is_stream || haul->is_auto_delete)
        round.manner = haul->is_stream ? ROUND_READS_STREAM : ROUND_GETS;
    return round;
}

static uint64_t count_wanted(struct haul *haul, uint64_t largest_bytes)
{
    if (haul->is_stream)
        return haul->end_place - MIN(haul->place, haul->end_place);
    uint64_t count = haul->waiting_count - MIN(haul->moved_count, haul->waiting_count);
    if (count > 0 && haul->room == 0)
        error_format(&haul->obstacle, 0, "here, the queue is at its length limit");
    return MIN(MIN(count, haul->room), MAX(haul->room_bytes / largest_bytes, 1));
}

/* After a round that brought nothing: the source may only be slow, as with a large body. */
static bool find_more(struct haul *haul, bool *has_more, struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    uint64_t ready_count = 0;
    uint64_t consumer_count = 0;
    bool ok = tap_finish_queue(tap, error) &&
              tap_count(tap, haul->queue, &ready_count, &consumer_count, error);
    *has_more = ready_count > 0 && consumer_count == 0;
    return ok || survive_tap(haul, error);
}

static bool run_rounds(struct haul *haul, struct load *load, struct error *error)
{
    uint64_t count = 1;
    bool is_patient = haul->is_stream;
    load->largest_bytes = 1;
    while (!is_obstructed(haul)) {
        uint64_t wanted = count_wanted(haul, load->largest_bytes);
        uint64_t moved_before = haul->moved_count;
        if (wanted == 0)
            break;
        load->stored_tag = 0;
        load->largest_bytes = 1;
        if (!migration_may_go_on(error) ||
            !run_round(haul, load, plan_round(haul, MIN(count, wanted), is_patient), error))
            return false;
        if (haul->moved_count == moved_before) {
            if (is_patient || is_obstructed(haul))
                break;
            if (!find_more(haul, &is_patient, error))
                return false;
            if (!is_patient)
                break;
            count = 1;
            continue;
        }
        is_patient = haul->is_stream;
        count =
            MIN(MIN(count * ROUND_GROWTH, ROUND_MAX), MAX(ROUND_BYTES / load->largest_bytes, 1));
        report_progress(&haul->migration->report, "%" PRIu64 " of %" PRIu64 " from " QUEUE_FORMAT,
                        haul->moved_count, haul->waiting_count, haul->queue, haul->vhost);
    }
    return true;
}

/* A quorum queue applies acknowledgements in its own time, and counts our consumer until then. */
static bool finish(const struct haul *haul, struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    uint64_t deadline_ns = bench_now_ns() + SETTLING_MAX_MS * NS_PER_MS;
    uint64_t ready_count;
    uint64_t consumer_count;
    if (!tap_finish_queue(tap, error))
        return false;
    while (tap_count(tap, haul->queue, &ready_count, &consumer_count, error)) {
        if (haul->is_stream || consumer_count <= haul->consumer_count ||
            bench_now_ns() >= deadline_ns)
            return true;
        poll(NULL, 0, SETTLING_PAUSE_MS);
    }
    return false;
}

/* Frees the load. `ok` and `error` are the outcome so far. */
static bool conclude(struct haul *haul, struct load *load, bool ok, struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    buffer_free(&load->parcels);
    free(load);

    struct error failure;
    if (!tap->is_open || finish(haul, &failure))
        return ok;
    if (!ok) {
        tap_close(tap);
        return false;
    }
    *error = failure;
    return survive_tap(haul, error);
}

bool haul_move(struct haul *haul, struct error *error)
{
    struct load *load = memory_zalloc(sizeof *load);
    bool ok = unload(haul, load, error); /* nothing, to learn of the room */
    if (ok && haul->whole_bytes > haul->room_bytes)
        error_format(&haul->obstacle, 0,
                     "they have %" PRIu64 " bytes, and the queue here has room for %" PRIu64,
                     haul->whole_bytes, haul->room_bytes);
    return conclude(haul, load, ok && run_rounds(haul, load, error), error);
}

bool haul_sound(struct haul *haul, struct error *error)
{
    struct load *load = memory_zalloc(sizeof *load);
    struct round round = plan_round(haul, 1, false);
    if (!haul->has_single_consumer) /* such a queue refuses basic.get */
        round.manner = ROUND_GETS;
    bool ok = is_obstructed(haul) || unload(haul, load, error);
    if (ok && !run_round(haul, load, round, error)) {
        ok = haul->caught_count == 0; /* the other queues may yet answer */
        error_format(&haul->obstacle, 0, "%s; the queue may have no leader", error->message);
    }
    if (!conclude(haul, load, ok, error))
        return false;
    haul->waiting_count = haul->caught_count - haul->moved_count;
    if (haul->waiting_count == 0 && haul->migration->tap.is_open)
        haul->obstacle = (struct error){0};
    return true;
}

/* The highest place among the messages that come at once. 0 if none comes. */
static bool probe(struct haul *haul, uint64_t after_place, uint16_t count, uint64_t *place,
                  struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    struct catch catch;
    enum tap_result result;
    bool has_any = haul->waiting_count > 0 || haul->end_place > 0;
    *place = 0;
    tap_begin_round(tap,
                    (struct round){ROUND_READS_STREAM, haul->queue, count, after_place, has_any});
    while ((result = tap_next(tap, NULL, 0, &catch, error)) == TAP_CAUGHT) {
        *place = MAX(*place, catch.place);
        tap_cut_round_short(tap);
    }
    return result == TAP_ROUND_IS_OVER && tap_finish_queue(tap, error);
}

/* RabbitMQ's count of a stream is seconds old, and says nothing of offsets. It sends a chunk in one
 * piece, so the last one tells where the stream ends. */
static bool measure_stream(struct haul *haul, struct error *error)
{
    json_t *answer = haul->is_here ? offer(haul, SLICE(""), error) : NULL;
    if (haul->is_here && !answer)
        return survive_destination(haul, error);
    json_decref(answer);
    uint64_t next_place = 0;
    if (!probe(haul, TAP_LAST_CHUNK, UINT16_MAX, &haul->end_place, error) ||
        (haul->end_place > haul->place && !probe(haul, haul->place, 1, &next_place, error)))
        return survive_tap(haul, error);
    haul->waiting_count = 0;
    if (haul->end_place > haul->place)
        haul->waiting_count =
            haul->end_place - MIN(MAX(next_place, haul->place + 1), haul->end_place) + 1;
    if (haul->end_place > 0 && haul->end_place < haul->place)
        error_format(&haul->obstacle, 0,
                     "it ends before the offset that was copied last, so it has been made anew; "
                     "delete the stream here to copy it again");
    return true;
}

bool haul_measure(struct haul *haul, struct error *error)
{
    struct tap *tap = &haul->migration->tap;
    if (!migration_may_go_on(error))
        return false;
    if (!tap_open(tap, error) ||
        !tap_count(tap, haul->queue, &haul->waiting_count, &haul->consumer_count, error))
        return survive_tap(haul, error);
    return !haul->is_stream || measure_stream(haul, error);
}
