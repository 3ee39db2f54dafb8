#include "cluster/home.h"

#include "base/random.h"
#include "store/recovery.h"
#include "store/reserve.h"

static bool write_member(struct home *home, enum member_phase phase)
{
    home->next_member.phase = phase;
    return member_write(home->options.disk, home->options.data_dir, &home->next_member,
                        &home->error);
}

static bool open_store(struct home *home)
{
    home->next_store = store_open(&home->options, &home->error);
    return home->next_store != NULL;
}

static bool swap_files(struct home *home)
{
    if (home->next_member.phase == MEMBER_CLEARING &&
        !(copy_clear_way(&home->layout, &home->error) && write_member(home, MEMBER_MOVING)))
        return false;
    return home->next_member.phase != MEMBER_MOVING ||
           (copy_move_in(&home->layout, &home->error) && write_member(home, MEMBER_SOUND));
}

static bool save(struct home *home)
{
    return write_member(home, home->next_member.phase);
}

static bool reopen(struct home *home)
{
    return recovery_cut(&home->layout, home->cut, &home->error) && open_store(home);
}

static bool install(struct home *home)
{
    return write_member(home, MEMBER_CLEARING) && swap_files(home) && open_store(home);
}

static bool clear(struct home *home)
{
    const struct directory *segments = &home->layout.segments;
    directory_discard(segments, directory_spare_path(segments));
    return write_member(home, MEMBER_STALE) && copy_clear_way(&home->layout, &home->error) &&
           reserve_fill(segments, 0, &home->error);
}

/* What is finished is worth keeping for the next try, unless it fills the disk. */
static bool give_copy_up(struct home *home)
{
    if (!error_is_lack_of_space(&home->error))
        return false;
    struct error ignored; /* the next copy removes what is left */
    copy_forget(&home->copy);
    copy_discard(&home->layout, &ignored);
    return false;
}

static bool aim_copy(struct home *home)
{
    return copy_aim(&home->copy, &home->layout, &home->manifest, buffer_slice(&home->bytes),
                    &home->error) ||
           give_copy_up(home);
}

static bool extend_copy(struct home *home)
{
    return copy_append(&home->copy, &home->layout, buffer_slice(&home->bytes), &home->error) ||
           give_copy_up(home);
}

static void run_step(struct job *job)
{
    struct home *home = CONTAINER_OF(job, struct home, job);
    home->succeeded = home->step(home);
}

static void take_results(struct home *home)
{
    home->member = home->next_member;
    if (home->next_store)
        home->store = home->next_store;
    home->has_data |= home->store != NULL;
    home->next_store = NULL;
}

static void finish_step(struct job *job)
{
    struct home *home = CONTAINER_OF(job, struct home, job);
    if (home->succeeded)
        take_results(home);
    else if (home->step == aim_copy || home->step == extend_copy)
        home->has_copy_failed = true;
    else
        home->has_failed = true;
    buffer_free(&home->bytes);
    home->step = NULL;
    home->is_running = false;
}

bool home_is_changing(const struct home *home)
{
    return home->step == save || home->step == install || home->step == clear;
}

void home_run(struct home *home)
{
    if (!home->step || home->is_running)
        return;
    if (home->closes_store && home->store) {
        store_halt(home->store);
        if (!store_is_idle(home->store))
            return;
        store_free(home->store);
        home->store = NULL;
    }
    home->is_running = true;
    home->executor->submit(home->executor, &home->job);
}

static void begin(struct home *home, bool (*step)(struct home *home), bool closes_store)
{
    assert(!home_is_busy(home));
    home->step = step;
    home->closes_store = closes_store;
    home_run(home);
}

void home_save(struct home *home, const struct member *member)
{
    home->next_member = *member;
    begin(home, save, member->phase != MEMBER_SOUND);
}

void home_reopen(struct home *home, log_position end)
{
    home->cut = end;
    begin(home, reopen, true);
}

void home_clear(struct home *home, const struct member *member)
{
    home->next_member = *member;
    home->has_data = false;
    begin(home, clear, true);
}

void home_aim_copy(struct home *home, struct manifest *manifest, struct slice checkpoint)
{
    home->manifest = *manifest;
    *manifest = (struct manifest){0};
    put_bytes(&home->bytes, checkpoint);
    begin(home, aim_copy, false);
}

void home_extend_copy(struct home *home, struct slice bytes)
{
    put_bytes(&home->bytes, bytes);
    begin(home, extend_copy, false);
}

void home_install_copy(struct home *home, const struct member *member)
{
    home->next_member = *member;
    copy_forget(&home->copy);
    begin(home, install, true);
}

/* The first sound header names the store. With none, it is nobody's that we know. */
static bool find_data(struct home *home, struct error *error)
{
    struct numbers numbers = {0};
    struct buffer bytes = {0};
    struct file_header header = {0};
    bool ok = directory_list(&home->layout.segments, &numbers, error);
    home->has_data = numbers_count(&numbers) > 0;
    for (bool is_read = false; ok && !is_read && numbers_count(&numbers) > 0;) {
        struct file file;
        ok = segment_file_open(&home->layout, numbers_pop_first(&numbers), DISK_READ, &file,
                               error) &&
             file_read(&file, 0, FILE_HEADER_BYTES, &bytes, error);
        is_read = ok && file_header_read(buffer_slice(&bytes), FILE_SEGMENT, &header, error);
        file_close(&file);
    }
    home->layout.id = header.store;
    buffer_free(&bytes);
    numbers_free(&numbers);
    return ok;
}

static bool finish_installing(struct home *home, struct error *error)
{
    home->next_member = home->member;
    bool ok = swap_files(home) && copy_discard(&home->layout, &home->error);
    home->member = home->next_member;
    *error = home->error;
    return ok;
}

bool home_lock(struct home *home, const struct store_options *options, struct error *error)
{
    *home = (struct home){.options = *options, .job = {.run = run_step, .finish = finish_step}};
    home->options.is_locked = true;
    layout_init(&home->layout, options->disk, options->data_dir, options->log_dir,
                options->meta_dir);
    struct member *member = &home->member;
    if (!store_locks_take(&home->locks, options->data_dir, &home->layout, error) ||
        !member_read(options->disk, options->data_dir, member, error))
        return false;
    home->is_copy = member_is_copy(options->disk, options->data_dir, member);
    if (!finish_installing(home, error) || !find_data(home, error))
        return false;
    if (member->serial == 0 || home->is_copy ||
        (member->phase == MEMBER_SOUND && !home->has_data)) {
        member->phase = MEMBER_STALE;
        member->incarnation = random_u64();
    }
    home->next_member = *member;
    return member->phase != MEMBER_SOUND ||
           memcmp(&member->store, &home->layout.id, sizeof member->store) == 0 ||
           error_set(error,
                     "%s holds another store than the one that %s/" MEMBER_FILE_NAME " is of",
                     home->layout.segments.path, options->data_dir);
}

bool home_open(struct home *home, const struct store_options *options, struct executor *executor,
               struct error *error)
{
    if (!home_lock(home, options, error))
        return false;
    home->options.is_replica = true;
    home->executor = executor;
    if (home->is_copy)
        log_warn(options->logger, "%s was copied or restored, so it is a new member",
                 options->data_dir);
    return true;
}

void home_close(struct home *home)
{
    assert(!home_is_busy(home));
    if (home->store)
        store_free(home->store);
    copy_forget(&home->copy);
    store_locks_release(&home->locks);
    layout_free(&home->layout);
}
