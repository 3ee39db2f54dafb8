#include "keycloak/realms.h"

enum {
    NAMES_MAX_BYTES = 4 * MIB,
    STORAGE_MAX_BYTES = MIB,
    NAME_MAX_BYTES = 1024,
};

static bool refuse(struct error *error, const char *what)
{
    error->code = API_RUBBISH;
    return error_wrap(error, "%s makes no sense", what);
}

void realms_ask_for_names(struct keycloak_api *api, keycloak_api_answer_call *on_answer)
{
    keycloak_api_ask(api, NULL, "?briefRepresentation=true", NAMES_MAX_BYTES, on_answer);
}

static bool collect_names(const json_t *list, struct realm_names *names, struct error *error)
{
    if (!json_is_array(list))
        return error_set(error, "it is %s", json_kind_of(list));
    if (json_array_size(list) > REALMS_MAX)
        return error_set(error, "it has over %d; choose some with keycloak.realms", REALMS_MAX);
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct slice name = json_text_of(json_array_get(list, i), "realm");
        if (name.size == 0 || name.size > NAME_MAX_BYTES || slice_has_byte(name, '\0'))
            return error_set(error, "realm %zu has no name", i + 1);
        realm_names_push(names, memory_format("%.*s", SLICE_ARGS(name)));
    }
    return true;
}

bool realms_read_names(const struct keycloak_config *config, const struct buffer *body,
                       const struct error *failure, struct realm_names *names, struct error *error)
{
    if (failure && !(failure->code & (API_FORBIDDEN | API_MISSING))) {
        *error = *failure;
        return false;
    }
    json_t *list = body ? json_parse(buffer_slice(body), error) : NULL;
    bool ok = !body || (list && collect_names(list, names, error));
    json_decref(list);
    if (!ok) {
        realms_free_names(names);
        return refuse(error, "the list of realms");
    }
    if (realm_names_count(names) > 0)
        return true;
    if (strcmp(config->auth_realm, "master") == 0)
        return error_set_code(error, API_FORBIDDEN,
                              "no realm is listed%s%s; give the client the role view-events for "
                              "one, or set keycloak.realms",
                              failure ? ": " : "", failure ? failure->message : "");
    realm_names_push(names, memory_strdup(config->auth_realm));
    return true;
}

void realms_free_names(struct realm_names *names)
{
    while (realm_names_count(names) > 0)
        free(realm_names_pop_last(names));
    realm_names_free(names);
}

void realms_ask_for_storage(struct keycloak_api *api, const char *realm,
                            keycloak_api_answer_call *on_answer)
{
    keycloak_api_ask(api, realm, "/events/config", STORAGE_MAX_BYTES, on_answer);
}

static bool lists(const json_t *types, const char *type)
{
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *each = json_string_value(json_array_get(types, i));
        if (each && strcmp(each, type) == 0)
            return true;
    }
    return false;
}

/* An empty list stands for Keycloak's defaults, which lack only the last of these. */
static void find_unstored_types(const json_t *types, struct realm_storage *storage)
{
    static const char *const common[] = {"LOGIN",        "LOGIN_ERROR",   "LOGOUT",
                                         "REGISTER",     "CODE_TO_TOKEN", "CLIENT_LOGIN",
                                         "REFRESH_TOKEN"};
    char *text = storage->unstored_types;
    for (size_t i = json_array_size(types) > 0 ? 0 : COUNT_OF(common) - 1; i < COUNT_OF(common);
         i++)
        if (!lists(types, common[i]))
            snprintf(text + strlen(text), sizeof storage->unstored_types - strlen(text), "%s%s",
                     text[0] ? ", " : "", common[i]);
}

bool realms_read_storage(struct slice body, struct realm_storage *storage, struct error *error)
{
    json_t *settings = json_parse(body, error);
    bool ok = settings && (json_is_boolean(json_object_get(settings, "eventsEnabled")) ||
                           error_set(error, "it lacks eventsEnabled"));
    *storage = (struct realm_storage){
        .stores[USER_EVENT] = json_is_true(json_object_get(settings, "eventsEnabled")),
        .stores[ADMIN_EVENT] = json_is_true(json_object_get(settings, "adminEventsEnabled")),
        .stores_representations =
            json_is_true(json_object_get(settings, "adminEventsDetailsEnabled")),
    };
    find_unstored_types(json_object_get(settings, "enabledEventTypes"), storage);
    json_decref(settings);
    return ok || refuse(error, "the answer about the settings of events");
}

bool realms_check_storage(const struct realm_storage *storage, const char *realm,
                          enum event_kind kind, struct error *error)
{
    return storage->stores[kind] ||
           error_set(error,
                     "the realm doesn't store them; turn that on: kcadm.sh update events/config -r "
                     "%s -s %s=true",
                     realm, kind == ADMIN_EVENT ? "adminEventsEnabled" : "eventsEnabled");
}
