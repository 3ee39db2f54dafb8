/* Permissions and topic permissions. Each handler serves both, and tells them apart by its path. */
#include "admin/account_routes.h"
#include "admin/accounts.h"
#include "admin/endpoints.h"
#include "admin/permission_json.h"

static bool is_for_topics(const struct api_call *call)
{
    return strstr(call->entrance->endpoint->path, "topic-permissions") != NULL;
}

static const struct users *users_of(const struct vhost *vhost)
{
    return vhost->broker->registry.gate->users;
}

static const struct map *walk_everyone(const void *vhost)
{
    return &users_of(vhost)->by_name;
}

static const struct map *walk_unstored(const void *vhost)
{
    return &users_of(vhost)->unstored;
}

static void add_pair(struct permission_sink sink, void *const path[])
{
    const struct vhost *vhost = path[0];
    permission_sink_add(&sink, path[1], vhost->name);
}

static void expand_pair(struct listing *listing, void *const path[])
{
    add_pair((struct permission_sink){.listing = listing}, path);
}

static void expand_pair_topics(struct listing *listing, void *const path[])
{
    add_pair((struct permission_sink){.is_for_topics = true, .listing = listing}, path);
}

static const struct map *walk_seats(const void *parent)
{
    static const struct map none;
    const struct user *user = parent;
    return user->account ? &user->account->seats : &none;
}

static void add_seat(struct permission_sink sink, void *const path[])
{
    const struct seat *seat = path[1];
    permission_sink_add(&sink, path[0], slice_of_text(seat->vhost));
}

static void expand_seat(struct listing *listing, void *const path[])
{
    add_seat((struct permission_sink){.listing = listing}, path);
}

static void expand_seat_topics(struct listing *listing, void *const path[])
{
    add_seat((struct permission_sink){.is_for_topics = true, .listing = listing}, path);
}

/* Each by whether it is for topics. */
static const struct collection of_stored_users[] = {
    {.levels = {walk_users, walk_seats}, .is_shown = listing_shows_all, .expand = expand_seat},
    {.levels = {walk_users, walk_seats},
     .is_shown = listing_shows_all,
     .expand = expand_seat_topics},
};
static const struct collection of_other_users[] = {
    {.levels = {walk_vhosts, walk_unstored}, .expand = expand_pair},
    {.levels = {walk_vhosts, walk_unstored}, .expand = expand_pair_topics},
};
static const struct collection of_everyone[] = {
    {.levels = {walk_vhosts, walk_everyone}, .expand = expand_pair},
    {.levels = {walk_vhosts, walk_everyone}, .expand = expand_pair_topics},
};

/* Only the settings' patterns have to be tried on every virtual host. */
static void list_all(struct api_call *call)
{
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    listing_add_all(listing, call, &of_stored_users[is_for_topics(call)], 0);
    listing_add_all(listing, call, &of_other_users[is_for_topics(call)], 0);
    listing_answer(listing, call);
}

static void list_of_vhost(struct api_call *call)
{
    listing_answer_with(call, &of_everyone[is_for_topics(call)]);
}

static void list_of_user(struct api_call *call)
{
    const struct user *user = users_find(call->admin->gate->users, call->names[0]);
    if (!user) {
        api_not_found(call);
        return;
    }
    if (user->account) {
        listing_answer_with(call, &of_stored_users[is_for_topics(call)]);
        return;
    }
    struct permission_sink sink = {is_for_topics(call), listing_new(call), NULL};
    if (!sink.listing)
        return;
    permission_sink_add_all(&sink, user, &call->broker->vhosts);
    listing_answer(sink.listing, call);
}

/* What the path's user has in its virtual host. Returns whether there is anything. */
static bool put_present(struct buffer *json, const struct api_call *call)
{
    const struct user *user = users_find(call->admin->gate->users, call->names[1]);
    size_t size_before = json->size;
    if (user && vhost_find(call->broker, call->names[0]))
        permission_sink_add(&(struct permission_sink){is_for_topics(call), NULL, json}, user,
                            call->names[0]);
    return json->size > size_before;
}

static bool is_present(const struct api_call *call)
{
    struct buffer json = {0};
    bool is = put_present(&json, call);
    buffer_free(&json);
    return is;
}

static void get_one(struct api_call *call)
{
    struct buffer json = {0};
    if (is_for_topics(call))
        json_put_opening(&json, NULL, '[');
    if (put_present(&json, call)) {
        put_bytes(&json, is_for_topics(call) ? SLICE("]") : SLICE(""));
        api_answer(call, &json);
    } else {
        api_not_found(call);
    }
    buffer_free(&json);
}

static void set_one(struct api_call *call)
{
    bool topics = is_for_topics(call);
    bool is_new = !is_present(call);
    struct error error;
    bool ok = api_move_name(call, 0, "vhost", &error) && api_move_name(call, 1, "user", &error) &&
              (topics ? topic_permission_json_check : permission_json_check)(call->body, &error) &&
              (topics ? topic_permission_json_apply : permission_json_apply)(call->admin,
                                                                             call->body, &error);
    api_conclude(call, ok, is_new, &error);
}

static void delete_one(struct api_call *call)
{
    struct permission_declaration permission = {.vhost = call->names[0],
                                                .user = call->names[1],
                                                .is_for_topics = is_for_topics(call),
                                                .exchange = call->names[2]};
    struct error error;
    if (is_present(call))
        api_conclude(call, registry_delete_permission(call->broker, &permission, &error), false,
                     &error);
    else
        api_not_found(call);
}

/* A PUT for a virtual host that doesn't exist is a bad request, so that name is no {vhost}. */
const struct endpoint permissions_endpoints[] = {
    {"GET", "/api/permissions", list_all, FOR_ADMINISTRATORS},
    {"GET", "/api/vhosts/{vhost}/permissions", list_of_vhost, FOR_ADMINISTRATORS},
    {"GET", "/api/users/{user}/permissions", list_of_user, FOR_ADMINISTRATORS},
    {"GET", "/api/permissions/{vhost}/{user}", get_one, FOR_ADMINISTRATORS},
    {"PUT", "/api/permissions/{name}/{user}", set_one, FOR_ADMINISTRATORS_WITH_JSON},
    {"DELETE", "/api/permissions/{vhost}/{user}", delete_one, FOR_ADMINISTRATORS},
    {"GET", "/api/topic-permissions", list_all, FOR_ADMINISTRATORS},
    {"GET", "/api/vhosts/{vhost}/topic-permissions", list_of_vhost, FOR_ADMINISTRATORS},
    {"GET", "/api/users/{user}/topic-permissions", list_of_user, FOR_ADMINISTRATORS},
    {"GET", "/api/topic-permissions/{vhost}/{user}", get_one, FOR_ADMINISTRATORS},
    {"PUT", "/api/topic-permissions/{name}/{user}", set_one, FOR_ADMINISTRATORS_WITH_JSON},
    {"DELETE", "/api/topic-permissions/{vhost}/{user}", delete_one, FOR_ADMINISTRATORS},
    {"DELETE", "/api/topic-permissions/{vhost}/{user}/{exchange}", delete_one, FOR_ADMINISTRATORS},
    {0},
};
