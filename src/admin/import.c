/* An import copies the body, has all of it checked off the loop, and only then applies it, in
 * slices. It is no api_task, since it must go on when the file changes the caller's own password.
 * If the client goes, it stops where it is. */
#include "admin/definitions.h"
#include "admin/import_file.h"
#include "admin/pace.h"
#include "broker/policy.h"

enum {
    COPIED_PER_TURN_BYTES = MIB,
    BYTES_PER_STEP = 256,
    STEPS_OF_SLOW_ITEM = 32,
};

struct importer {
    struct http_task task;
    struct timer next_turn;
    struct job job;
    struct admin *admin;
    const struct entrance *entrance;
    struct buffer caller;
    bool is_dry_run;
    enum {
        IMPORT_COPYING,
        IMPORT_READING, /* meanwhile `file`, `is_sound` and `error` are the job's */
        IMPORT_REFUSED,
        IMPORT_APPLYING,
    } stage;
    struct import_file file;
    bool is_sound;
    struct error error;

    size_t kind;
    size_t offset; /* in the items of that kind */
    bool has_audited_start;
};

static void free_import(struct importer *importer)
{
    import_file_free(&importer->file);
    buffer_free(&importer->caller);
    free(importer);
}

static void resume_soon(struct importer *importer)
{
    struct broker *broker = importer->admin->broker;
    timer_start(&broker->timers, &importer->next_turn, broker->clock->now_ms + 1);
}

static void on_next_turn(struct timer *timer)
{
    http_task_wake(&CONTAINER_OF(timer, struct importer, next_turn)->task);
}

static void read_file(struct job *job)
{
    struct importer *importer = CONTAINER_OF(job, struct importer, job);
    importer->is_sound = import_file_read(&importer->file, &importer->error);
}

static void on_read(struct job *job)
{
    struct importer *importer = CONTAINER_OF(job, struct importer, job);
    importer->admin->job_count--;
    importer->stage = importer->is_sound ? IMPORT_APPLYING : IMPORT_REFUSED;
    if (importer->file.is_abandoned)
        free_import(importer);
    else
        resume_soon(importer);
}

static void copy_some(struct importer *importer, struct slice body)
{
    struct buffer *text = &importer->file.text;
    struct reader rest = reader_of(body);
    buffer_reserve(text, body.size - text->size);
    read_bytes(&rest, text->size);
    put_bytes(text, read_bytes(&rest, MIN(rest.left, COPIED_PER_TURN_BYTES)));
    if (rest.left > 0)
        return;
    importer->stage = IMPORT_READING;
    importer->admin->job_count++;
    importer->admin->background->submit(importer->admin->background, &importer->job);
}

/* Returns how many steps that was worth. */
static size_t apply_next(struct importer *importer)
{
    const struct buffer *items = &importer->file.items[importer->kind];
    if (importer->offset == items->size) {
        importer->kind++;
        importer->offset = 0;
        return 0;
    }
    struct reader rest =
        reader_of(slice_of(items->data + importer->offset, items->size - importer->offset));
    struct slice text = read_long_string(&rest);
    importer->offset = items->size - rest.left;
    struct import_item item = {
        .kind = &import_kinds[importer->kind],
        .object =
            memory_check(json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, NULL)),
        .admin = importer->admin,
        .caller = buffer_slice(&importer->caller),
        .shortfalls = &importer->file.shortfalls,
        .is_dry_run = importer->is_dry_run,
    };
    import_item_apply(&item);
    json_decref(item.object);
    return (item.kind->is_quick ? 1 : STEPS_OF_SLOW_ITEM) + text.size / BYTES_PER_STEP;
}

/* Returns whether all is in effect. */
static bool apply_some(struct importer *importer)
{
    struct broker *broker = importer->admin->broker;
    struct pace pace = pace_begin(importer->admin);
    while (importer->kind < IMPORT_KIND_COUNT) {
        if (store_is_congested(broker->store))
            return false;
        for (size_t steps = apply_next(importer); steps > 0; steps--)
            if (!pace_allows(&pace))
                return false;
    }
    map_for_each(struct vhost, vhost, &broker->vhosts)
        if (policies_are_spreading(vhost))
            return false;
    return true;
}

static void confirm(struct api_call *call, const struct shortfalls *shortfalls)
{
    if (shortfalls->count == 0) {
        api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
        return;
    }
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_opening(&json, "not_honoured", '[');
    put_bytes(&json, buffer_slice(&shortfalls->json));
    if (shortfalls->count > SHORTFALLS_MAX)
        buffer_printf(&json, ",\"and %zu more\"", shortfalls->count - SHORTFALLS_MAX);
    put_bytes(&json, SLICE("]}"));
    api_confirm(call, HTTP_OK, &json, 0);
}

/* Returns whether it has answered. */
static bool advance(struct importer *importer, struct http_call *http)
{
    struct api_call call = {.admin = importer->admin,
                            .broker = importer->admin->broker,
                            .http = http,
                            .entrance = importer->entrance,
                            .user = buffer_slice(&importer->caller)};
    if (importer->stage == IMPORT_REFUSED) {
        api_refuse(&call, HTTP_BAD_REQUEST, "%s", importer->error.message);
        return true;
    }
    if (importer->stage == IMPORT_APPLYING && apply_some(importer)) {
        confirm(&call, &importer->file.shortfalls);
        return true;
    }
    if (importer->stage == IMPORT_APPLYING && !importer->is_dry_run &&
        !importer->has_audited_start) {
        api_audit_start(&call);
        importer->has_audited_start = true;
    }
    if (importer->stage == IMPORT_COPYING)
        copy_some(importer, http->request->body);
    if (importer->stage != IMPORT_READING)
        resume_soon(importer);
    http->task = &importer->task;
    return false;
}

static void take_turn(struct http_task *task, struct http_call *http)
{
    struct importer *importer = CONTAINER_OF(task, struct importer, task);
    if (http && !advance(importer, http))
        return;
    struct broker *broker = importer->admin->broker;
    timer_stop(&broker->timers, &importer->next_turn);
    if (!http && importer->stage == IMPORT_APPLYING && !importer->is_dry_run)
        log_warn(broker->logger, "an import by user '%.*s' may be incomplete: its connection ended",
                 SLICE_ARGS(buffer_slice(&importer->caller)));
    if (importer->stage == IMPORT_READING)
        importer->file.is_abandoned = true;
    else
        free_import(importer);
}

void definitions_import(struct api_call *call)
{
    struct importer *importer = memory_alloc(sizeof *importer);
    *importer = (struct importer){
        .task.finish = take_turn,
        .next_turn.fire = on_next_turn,
        .job = {.run = read_file, .finish = on_read},
        .admin = call->admin,
        .entrance = call->entrance,
        .is_dry_run = api_query_flag(call, "dry_run"),
    };
    put_bytes(&importer->caller, call->user);
    if (call->vhost)
        importer->file.vhost = memory_check(
            json_stringn_nocheck((const char *)call->vhost->name.data, call->vhost->name.size));
    take_turn(&importer->task, call->http);
}
