#include "admin/survey.h"

#include "admin/listing.h"

const struct map *walk_queues(const void *parent)
{
    const struct vhost *vhost = parent;
    return &vhost->queues;
}

bool queue_is_shown(const struct login *login, void *const path[])
{
    return queue_is_listed(path[1]) && listing_may_see(login, path[0]);
}

struct survey survey_begin(struct admin *admin, const struct slice *vhost)
{
    static walk_level *const levels[WALK_DEPTH_MAX] = {walk_vhosts, walk_queues};
    return (struct survey){.admin = admin, .walk = walk_begin(admin, levels, vhost, vhost != NULL)};
}

struct queue *survey_next(struct survey *survey, const struct login *login, struct pace *pace)
{
    void *path[WALK_DEPTH_MAX];
    while (!survey->walk.is_over && pace_allows(pace))
        if (walk_step(&survey->walk, survey->admin, path) && queue_is_listed(path[1]) &&
            (!login || listing_may_know_of(login, path[0])))
            return path[1];
    return NULL;
}

bool survey_date(struct survey *survey, const struct login *login, struct pace *pace)
{
    const struct broker *broker = survey->admin->broker;
    for (struct queue *queue; (queue = survey_next(survey, login, pace));)
        dating_oldest_ms(queue);
    if (!survey->walk.is_over)
        return false;
    if (survey->deadline_ms == 0)
        survey->deadline_ms = broker->clock->now_ms + DATING_PATIENCE_MS;
    return dater_is_idle(&broker->dater) || broker->clock->now_ms >= survey->deadline_ms;
}

bool queue_oldest_age_ms(struct queue *queue, uint64_t *age_ms)
{
    uint64_t wall_ms = queue->broker->clock->wall_ms;
    uint64_t oldest_ms = dating_oldest_ms(queue);
    *age_ms = oldest_ms > 0 ? wall_ms - MIN(wall_ms, oldest_ms) : 0;
    return oldest_ms > 0;
}
