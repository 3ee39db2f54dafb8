#include "forward/line.h"

#include <inttypes.h>

enum {
    PROVEN_AFTER_MS = 5000,
    /* A destination keeps its line for a while, since without receipts nothing else keeps order. */
    TRACK_IDLE_MS = 2000,
    IDLE_TRACKS_MAX = 1024, /* of a pool */
};

static struct line *line_of(struct link *link)
{
    return CONTAINER_OF(link, struct line, link);
}

static const struct remote_config *remote_of(const struct line *line)
{
    return &line->pool->plan->config->remote;
}

static uint64_t now_ms(const struct line *line)
{
    return line->pool->broker->clock->now_ms;
}

static void wake_by(struct line *line, uint64_t at_ms)
{
    if (!timer_is_running(&line->timer) || at_ms < line->timer.at_ms)
        timer_start(&line->pool->broker->timers, &line->timer, at_ms);
}

static struct shipment *oldest_sent(const struct line *line)
{
    return list_is_empty(&line->sent) ? NULL : LIST_FIRST(&line->sent, struct shipment, link);
}

/* ActiveMQ and Artemis refuse with an ERROR, and may answer a probe while they are full. */
static bool needs_probe(const struct line *line)
{
    enum dialect dialect = line->link.sender.dialect;
    return line->probe == 0 && dialect != DIALECT_ACTIVEMQ && dialect != DIALECT_ARTEMIS;
}

/* A probe goes out after half of the read time-out, so that its receipt can come within the rest.
 */
static uint64_t patience_ends_ms(const struct line *line)
{
    return line->progress_ms + remote_of(line)->read_timeout_s * (needs_probe(line) ? 500 : 1000);
}

static void note_progress(struct line *line)
{
    line->progress_ms = now_ms(line);
    line->probe = 0;
    line->is_probe_answered = false;
    wake_by(line, patience_ends_ms(line));
}

static struct shipment *take_sent(struct line *line, struct shipment *shipment)
{
    if (&shipment->link == line->sent.next)
        note_progress(line);
    list_remove(&shipment->link);
    line->sent_count--;
    return shipment;
}

/* Receipts may come in any order, but mostly in that of the SENDs. */
static struct shipment *find_sent(const struct line *line, uint64_t receipt)
{
    list_for_each(link, &line->sent)
        if (CONTAINER_OF(link, struct shipment, link)->receipt == receipt)
            return CONTAINER_OF(link, struct shipment, link);
    return NULL;
}

void line_close(struct line *line, bool is_orderly)
{
    line->pool->open_count -= line->opened_ms != 0;
    line->opened_ms = 0;
    link_close(&line->link, is_orderly);
    while (line->sent_count > 0)
        shipment_return(take_sent(line, CONTAINER_OF(line->sent.previous, struct shipment, link)));
}

static void reopen_later(struct line *line)
{
    line->is_shaky = !line->is_proven;
    line_close(line, false);
    line->pool->calls->on_room(line->pool); /* so that its queue learns why there is none */
    line->reopens_ms = now_ms(line) + backoff_next_ms(&line->backoff);
    wake_by(line, line->reopens_ms);
}

/* A broker that hangs up on a message may have kept those behind it, and would at every try. */
static bool may_send(const struct line *line, const struct shipment *shipment)
{
    const struct shipment *oldest = oldest_sent(line);
    bool is_wary = line->is_shaky && !line->is_proven;
    return !(oldest && (is_wary || oldest->is_suspect || shipment->is_suspect)) &&
           line->sent_count < remote_of(line)->max_in_flight &&
           output_size(link_output(&line->link)) < DELIVERY_BACKLOG_MAX_BYTES;
}

static void send_shipment(struct line *line, struct shipment *shipment)
{
    if (line->sent_count++ == 0)
        note_progress(line);
    list_remove(&shipment->link);
    list_append(&line->sent, &shipment->link);
    shipment->receipt = ++line->last_receipt;
    link_send(&line->link, shipment->track->destination, shipment->delivery.entry.message,
              remote_of(line)->receipt_enabled ? shipment->receipt : 0);
    shipment->output_end = output_end(link_output(&line->link));
}

/* A track that must wait stops those behind it, or a suspect would never find the line empty. It
 * stays in front unless it has had its turn. */
void line_pump(struct line *line)
{
    if (line->pool->is_stopping && line->sent_count == 0)
        line_close(line, true);
    if (line->pool->is_stopping || !line->link.is_open)
        return;
    list_for_each(link, &line->tracks) {
        struct track *track = CONTAINER_OF(link, struct track, line_link);
        uint64_t receipt_before = line->last_receipt;
        for (struct shipment *next; (next = track_next(track)); send_shipment(line, next)) {
            if (may_send(line, next))
                continue;
            list_remove(link);
            if (line->last_receipt > receipt_before)
                list_append(&line->tracks, link);
            else
                list_insert_after(&line->tracks, link);
            return;
        }
    }
}

static void release_track(struct line *line, struct track *track)
{
    list_remove(&track->line_link);
    line->track_count--;
}

static void complete(struct line *line, struct shipment *shipment)
{
    struct track *track = shipment->track;
    line->pool->forwarded_count++;
    shipment_end(take_sent(line, shipment), delivery_settle);
    if (track->shipment_count > 0)
        return;
    wake_by(line, now_ms(line) + TRACK_IDLE_MS);
    if (line->pool->tracks.count > line->pool->shipment_count + IDLE_TRACKS_MAX) {
        release_track(line, track);
        track_free(track);
    }
}

static void note_proof(struct line *line, uint32_t ended_kinds)
{
    line->is_proven = true;
    backoff_reset(&line->backoff);
    trouble_end(line->pool->trouble, ended_kinds);
}

static void on_open(struct link *link)
{
    struct line *line = line_of(link);
    struct pool *pool = line->pool;
    line->opened_ms = now_ms(line);
    line->is_proven = line->has_explained = false;
    line->written_bytes = 0;
    bool is_news = pool->open_count++ == 0 && !line->is_shaky && pool->suspect_count == 0;
    logger_write(pool->broker->logger, is_news ? LOGGER_INFO : LOGGER_DEBUG,
                 "%s: connected to %s:%" PRIu64 " %s", pool->trouble->subject,
                 remote_of(line)->host, remote_of(line)->port, link->server);
    trouble_end(pool->trouble, LINK_OPENING_FAULTS | (line->is_shaky ? 0 : LINK_LOST));
    wake_by(line, line->opened_ms + PROVEN_AFTER_MS);
    line_pump(line);
    pool->calls->on_room(pool);
}

static void on_receipt(struct link *link, uint64_t receipt)
{
    struct line *line = line_of(link);
    struct shipment *shipment = find_sent(line, receipt);
    line->is_probe_answered |= receipt > 0 && receipt == line->probe;
    if (!shipment)
        return;
    complete(line, shipment);
    line->has_explained = false;
    note_proof(line, LINK_LOST | LINE_SILENT | (line->pool->suspect_count == 0 ? LINE_REFUSED : 0));
    line_pump(line);
}

static void on_written(struct link *link)
{
    struct line *line = line_of(link);
    const struct shipment *oldest = oldest_sent(line);
    if (oldest && line->written_bytes < oldest->output_end)
        note_progress(line);
    line->written_bytes = link_output(link)->sent_bytes;
    while (!remote_of(line)->receipt_enabled && line->sent_count > 0 &&
           oldest_sent(line)->output_end <= line->written_bytes)
        complete(line, oldest_sent(line));
    line_pump(line);
}

/* RabbitMQ may say no more than "Processing error" of a frame behind the one that it refused. */
static bool names_cause(const char *words)
{
    return strcmp(words, "Processing error") != 0;
}

/* Words that name no cause don't replace those of a refusal. */
static void report_words(const struct line *line, uint32_t kind, const char *what,
                         const char *words)
{
    if (!names_cause(words) && (line->pool->trouble->kinds & LINE_REFUSED))
        return;
    char *text = memory_format("%s:%" PRIu64 " %s: %s", remote_of(line)->host,
                               remote_of(line)->port, what, words);
    trouble_report(line->pool->trouble, kind, text);
    free(text);
}

static void refuse(struct line *line, struct shipment *shipment, const char *words)
{
    struct track *track = shipment->track;
    char *what = memory_format("refuses a message for %.*s", SLICE_ARGS(track->destination));
    report_words(line, LINE_REFUSED, what, words);
    free(what);
    backoff_reset(&line->backoff); /* the track does the waiting */
    shipment_refuse(take_sent(line, shipment), words);
    wake_by(line, MAX(track->resumes_ms, now_ms(line)));
}

static void on_error(struct link *link, uint64_t receipt, const char *words)
{
    struct line *line = line_of(link);
    struct shipment *oldest = oldest_sent(line);
    struct shipment *culprit = find_sent(line, receipt);
    bool has_receipts = remote_of(line)->receipt_enabled;
    line->has_explained = true;
    if (culprit) {
        refuse(line, culprit, words);
        return;
    }
    if (oldest && oldest->is_suspect) {
        refuse(line, oldest, words);
    } else {
        /* The next try gets the cause, which must not pass for a repeat. */
        bool may_be_refusal = (oldest || !has_receipts) && names_cause(words);
        report_words(line, may_be_refusal ? LINE_REFUSED : LINK_LOST, "reports an error", words);
        if (has_receipts && oldest)
            list_for_each(each, &line->sent)
                shipment_suspect(CONTAINER_OF(each, struct shipment, link));
    }
    reopen_later(line);
}

/* Some brokers close a connection for being idle. That is no trouble, unless it can't be reopened.
 */
static void on_closed(struct link *link, const struct error *cause)
{
    struct line *line = line_of(link);
    bool was_open = line->opened_ms != 0;
    bool was_idle = line->is_proven && line->sent_count == 0;
    if (!line->pool->is_stopping && !(was_open && (was_idle || line->has_explained)))
        trouble_report(line->pool->trouble, (uint32_t)cause->code, cause->message);
    if (!was_open)
        line->is_proven = !line->is_shaky;
    reopen_later(line);
    if (!was_open)
        wake_by(line, now_ms(line));
}

static void check_patience(struct line *line)
{
    const struct remote_config *remote = remote_of(line);
    if (line->sent_count == 0 || now_ms(line) < patience_ends_ms(line))
        return;
    if (needs_probe(line)) {
        line->probe = ++line->last_receipt;
        link_probe(&line->link, line->probe);
        return;
    }
    char *words = memory_format("no receipt came within %" PRIu64 " s", remote->read_timeout_s);
    if (line->is_probe_answered) {
        refuse(line, oldest_sent(line), words);
    } else {
        char *text =
            memory_format("%s:%" PRIu64 " takes no messages: %s", remote->host, remote->port,
                          remote->receipt_enabled ? words : "it has stopped reading");
        trouble_report(line->pool->trouble, LINE_SILENT, text);
        free(text);
    }
    free(words);
    reopen_later(line);
}

static void tend_open(struct line *line)
{
    uint64_t proof_due_ms = line->opened_ms + PROVEN_AFTER_MS;
    uint32_t unanswerable = remote_of(line)->receipt_enabled ? 0 : LINE_SILENT | LINE_REFUSED;
    bool awaits_receipts = remote_of(line)->receipt_enabled && line->sent_count > 0;
    if (!line->is_proven && now_ms(line) < proof_due_ms)
        wake_by(line, proof_due_ms);
    else if (!line->is_proven && !awaits_receipts)
        note_proof(line, LINK_LOST | unanswerable);
    check_patience(line);
    if (line->sent_count > 0)
        wake_by(line, patience_ends_ms(line));
    line_pump(line);
}

static void tend_tracks(struct line *line)
{
    list_for_each(link, &line->tracks) {
        struct track *track = CONTAINER_OF(link, struct track, line_link);
        uint64_t due_ms =
            track->shipment_count > 0 ? track->resumes_ms : track->used_ms + TRACK_IDLE_MS;
        if (due_ms > now_ms(line)) {
            wake_by(line, due_ms);
        } else if (track->shipment_count == 0) {
            release_track(line, track);
            track_free(track);
        }
    }
}

/* A broker may have a limit on connections, and then one that is open takes the work over. */
static void hand_tracks_over(struct line *line)
{
    list_for_each(link, &line->pool->lines) {
        struct line *other = CONTAINER_OF(link, struct line, pool_link);
        if (!other->link.is_open)
            continue;
        while (line->track_count > 0) {
            struct track *track = LIST_FIRST(&line->tracks, struct track, line_link);
            release_track(line, track);
            line_adopt(other, track);
        }
        wake_by(other, now_ms(line));
        return;
    }
}

static bool is_spare(const struct line *line)
{
    const struct pool *pool = line->pool;
    if (line->track_count > 0 || pool->line_count <= remote_of(line)->pool.min_idle)
        return false;
    size_t unused_count = 0;
    list_for_each(link, &pool->lines)
        unused_count += CONTAINER_OF(link, struct line, pool_link)->track_count == 0;
    return link_is_down(&line->link) || unused_count > remote_of(line)->pool.max_idle;
}

static void on_timer(struct timer *timer)
{
    struct line *line = CONTAINER_OF(timer, struct line, timer);
    struct pool *pool = line->pool;
    tend_tracks(line);
    if (link_is_down(&line->link) && pool->trouble->kinds & LINK_OPENING_FAULTS)
        hand_tracks_over(line);
    if (is_spare(line)) {
        line_free(line);
    } else if (line->link.is_open) {
        tend_open(line);
    } else if (link_is_down(&line->link) && !pool->is_stopping) {
        if (now_ms(line) >= line->reopens_ms)
            link_open(&line->link);
        else
            wake_by(line, line->reopens_ms);
    }
    if (pool->open_count > 0 && pool->open_count == pool->line_count)
        trouble_end(pool->trouble, LINK_OPENING_FAULTS);
}

struct line *line_new(struct pool *pool)
{
    static const struct link_calls calls = {on_open, on_receipt, on_error, on_written, on_closed};
    struct line *line = memory_alloc(sizeof *line);
    *line = (struct line){
        .link = {.calls = &calls,
                 .network = pool->network,
                 .clock = pool->broker->clock,
                 .plan = pool->plan},
        .pool = pool,
        .timer.fire = on_timer,
    };
    list_init(&line->tracks);
    list_init(&line->sent);
    list_append(&pool->lines, &line->pool_link);
    pool->line_count++;
    wake_by(line, now_ms(line));
    return line;
}

void line_free(struct line *line)
{
    line_close(line, true);
    while (!list_is_empty(&line->tracks))
        track_free(LIST_POP(&line->tracks, struct track, line_link));
    timer_stop(&line->pool->broker->timers, &line->timer);
    list_remove(&line->pool_link);
    line->pool->line_count--;
    free(line);
}

void line_adopt(struct line *line, struct track *track)
{
    track->line = line;
    list_append(&line->tracks, &track->line_link);
    line->track_count++;
}
