#include "server/reloader.h"

#include "config/changes.h"
#include "config/file.h"
#include "server/supervisor.h"

enum {
    WATCH_INTERVAL_MS = 250
};

static const struct config *settings_of(const struct reloader *reloader)
{
    return reloader->reloaded ? reloader->reloaded : reloader->running->config;
}

struct live_settings reloader_settings(const struct reloader *reloader)
{
    const struct config *config = settings_of(reloader);
    return (struct live_settings){config, &(reloader->acl ? reloader->acl : config)->acl.users};
}

static void submit(struct reloader *reloader, void (*run)(struct job *),
                   void (*finish)(struct job *))
{
    timer_stop(reloader->timers, &reloader->watch);
    reloader->is_busy = true;
    reloader->job = (struct job){.run = run, .finish = finish};
    reloader->executor->submit(reloader->executor, &reloader->job);
}

static void rest(struct reloader *reloader)
{
    reloader->is_busy = false;
    setup_free(&reloader->fresh);
    if (reloader->is_wanted)
        reloader_request(reloader);
    else if (settings_of(reloader)->acl.file_path[0])
        timer_start(reloader->timers, &reloader->watch,
                    reloader->services->network->clock->now_ms + WATCH_INTERVAL_MS);
}

static void log_problems(struct reloader *reloader)
{
    setup_log_problems(reloader->logger, reloader->fresh.config ? LOGGER_WARN : LOGGER_ERROR,
                       &reloader->problems);
}

static void audit(const struct reloader *reloader, enum logger_level level, const char *event,
                  const char *text)
{
    logger_audit(reloader->logger, level, &(struct audit_event){.name = event}, "%s", text);
}

static void run_reload(struct job *job)
{
    struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);
    if (!setup_load(&reloader->fresh, reloader->sources, &reloader->problems, NULL))
        return;
    /* A file that is being written may be empty, and that must not let guest in again. */
    if (settings_of(reloader)->security.replaces_guest &&
        !reloader->fresh.config->security.replaces_guest) {
        put_bytes(&reloader->problems, SLICE("neither security.users nor acl.file_path is set any "
                                             "more; to bring guest back, restart\n"));
        setup_free(&reloader->fresh);
    }
}

static void apply_settings(struct reloader *reloader, struct slice unapplied)
{
    struct config *config = reloader->fresh.config;
    reloader->fresh.config = NULL;
    /* The more detailed of the two levels, so that the reload that changes it is on record. */
    reloader->logger->level = MIN(reloader->logger->level, config->logs.level);
    services_apply(reloader->services, (struct live_settings){config, &config->acl.users},
                   &reloader->fresh.plans);
    config_free(reloader->reloaded);
    config_free(reloader->acl);
    reloader->reloaded = config;
    reloader->acl = NULL;
    reloader->judged_digest = config->acl.digest;

    cluster_certificates_renew(&reloader->running->cluster_certificates,
                               &reloader->fresh.cluster_certificates);
    certificates_renew(&reloader->running->certificates, &reloader->fresh.certificates,
                       reloader->logger);

    if (unapplied.size > 0)
        log_warn(reloader->logger, "these changes need a restart: %.*s", SLICE_ARGS(unapplied));
    audit(reloader, LOGGER_INFO, "reload", "reloaded the configuration");
    reloader->logger->level = config->logs.level;
}

/* Callers are answered first, since applying may take away their right to an answer. Nothing is
 * sent before the end of the turn. */
static void finish_reload(struct job *job)
{
    struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);
    bool applies = reloader->fresh.config && !reloader->is_stopping;
    struct buffer unapplied = {0};
    if (applies)
        config_put_restart_keys(&unapplied, reloader->running->config, reloader->fresh.config);
    reload_calls_answer(&reloader->calls,
                        &(struct reload_outcome){applies, buffer_slice(&reloader->problems),
                                                 buffer_slice(&unapplied)});
    log_problems(reloader);
    if (applies)
        apply_settings(reloader, buffer_slice(&unapplied));
    else
        audit(reloader, LOGGER_ERROR, "reload_refused",
              "the reload failed, and nothing has changed");
    buffer_free(&unapplied);
    if (!reloader->is_stopping)
        supervisor_tell_ready(reloader->logger);
    rest(reloader);
}

void reloader_request(struct reloader *reloader)
{
    reloader->is_wanted = reloader->is_busy;
    if (reloader->is_busy || reloader->is_stopping)
        return;
    supervisor_tell_reloading(reloader->logger);
    reload_calls_begin(&reloader->calls);
    submit(reloader, run_reload, finish_reload);
}

/* It goes by the content, which no swapped link or coarse time stamp can hide. That must be the
 * same twice running, so that a file that is being written isn't taken for whole. */
static void run_watch(struct job *job)
{
    struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);
    const char *path = settings_of(reloader)->acl.file_path;
    struct buffer bytes = {0};
    struct error error;
    bool is_read = config_read_file(path, &bytes, &error);
    uint64_t digest =
        config_file_digest(is_read ? buffer_slice(&bytes) : slice_of_text(error.message));
    if (digest == reloader->seen_digest && digest != reloader->judged_digest) {
        reloader->judged_digest = digest;
        if (is_read)
            reloader->fresh.config =
                config_load_acl(path, buffer_slice(&bytes), &reloader->problems);
        else
            buffer_printf(&reloader->problems, "%s: %s\n", path, error.message);
    }
    reloader->seen_digest = digest;
    buffer_free(&bytes);
}

static void finish_watch(struct job *job)
{
    struct reloader *reloader = CONTAINER_OF(job, struct reloader, job);
    struct config *acl = reloader->fresh.config;
    bool has_problems = reloader->problems.size > 0;
    log_problems(reloader);
    if (acl) {
        reloader->fresh.config = reloader->acl;
        reloader->acl = acl;
        services_replace_users(reloader->services, reloader_settings(reloader));
        const char *anonymous = settings_of(reloader)->security.anonymous_user;
        if (anonymous[0] && reloader->services->broker &&
            !reloader->services->gate.users->anonymous)
            log_warn(reloader->logger,
                     "security.anonymous_user is '%s', who is no longer a user; a reload or a "
                     "start will fail until that is changed",
                     anonymous);
        audit(reloader, LOGGER_INFO, "reload", "reloaded the ACL file");
    } else if (has_problems) {
        audit(reloader, LOGGER_ERROR, "reload_refused",
              "the ACL file can't be used, and the last good rules stay");
    }
    rest(reloader);
}

static void on_watch_due(struct timer *timer)
{
    struct reloader *reloader = CONTAINER_OF(timer, struct reloader, watch);
    if (!reloader->is_stopping)
        submit(reloader, run_watch, finish_watch);
}

void reloader_start(struct reloader *reloader)
{
    reload_calls_init(&reloader->calls);
    reloader->watch.fire = on_watch_due;
    reloader->judged_digest = reloader->running->config->acl.digest;
    rest(reloader);
}

void reloader_free(struct reloader *reloader)
{
    assert(!reloader->is_busy);
    timer_stop(reloader->timers, &reloader->watch);
    config_free(reloader->reloaded);
    config_free(reloader->acl);
}

static void on_call(void *context, struct http_call *call)
{
    struct reloader *reloader = context;
    if (call->login)
        login_audit(call->login, LOGGER_INFO, "api", "POST /api/reload");
    reload_calls_add(&reloader->calls, call);
    reloader_request(reloader);
}

struct http_route reloader_route(struct reloader *reloader)
{
    return (struct http_route){.method = "POST",
                               .path = "/api/reload",
                               .handle = on_call,
                               .context = reloader,
                               .access = HTTP_FOR_ADMINISTRATORS};
}
