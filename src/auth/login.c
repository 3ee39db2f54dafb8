#include "auth/login.h"

#include <stdarg.h>
#include <stdio.h>

#include "auth/attempt.h"
#include "auth/tickets.h"

static const struct grant every_right = {.is_admitted = true, .allows_all = {true, true, true}};
const struct login login_of_broker = {.grant = &every_right};

static const char *const method_names[] = {
    [LOGIN_BY_PASSWORD] = "with a password",       [LOGIN_BY_CERTIFICATE] = "with a certificate",
    [LOGIN_WITHOUT_NAME] = "without a name",       [LOGIN_BY_TICKET] = "with a ticket",
    [LOGIN_AS_OWNER] = "through the local socket",
};

static struct audit_event event_of(const struct login *login, const char *name)
{
    return (struct audit_event){name, login->calls->protocol, login->peer,
                                login->user ? login->user->name : SLICE(""),
                                login->grant ? login->grant->vhost : SLICE("")};
}

void login_audit(const struct login *login, enum logger_level level, const char *event,
                 const char *format, ...)
{
    char message[ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct audit_event fields = event_of(login, event);
    logger_audit(login->gate->logger, level, &fields, "%s", message);
}

void login_audit_refusal(const struct login *login, struct slice user, const char *cause)
{
    struct audit_event event = event_of(login, "login_refused");
    event.user = user;
    logger_audit(login->gate->logger, LOGGER_WARN, &event, "login from %s refused: %s", login->peer,
                 cause);
}

void login_refuse(struct login *login, struct slice user, const struct error *cause)
{
    struct error refusal = *cause;
    login_audit_refusal(login, user, cause->message);
    if (cause->code == LOGIN_DENIED)
        error_format(&refusal, LOGIN_DENIED, "Access refused for user '%.*s'", SLICE_ARGS(user));
    login->calls->on_verdict(login, &refusal);
}

void login_accept(struct login *login, struct user *user)
{
    login->user = user;
    list_append(&login->gate->logins, &login->link);
    list_append(&user->logins, &login->user_link);
    login->calls->on_verdict(login, NULL);
}

static struct user *find_nameless(const struct login *login)
{
    const struct users *users = login->gate->users;
    return users->anonymous ? users->anonymous : login->is_loopback ? users->guest : NULL;
}

bool login_check_user(const struct login *login, struct slice name, const struct user *user,
                      struct error *error)
{
    if (!user)
        return error_set_code(error, LOGIN_DENIED, "there is no user '%.*s'", SLICE_ARGS(name));
    return !user->is_built_in || login->is_loopback ||
           error_set_code(error, LOGIN_DENIED, "user 'guest' can only connect via localhost");
}

/* For every method but a password. */
static bool identify(const struct login *login, const struct credentials *credentials,
                     struct user **user, struct error *error)
{
    const struct users *users = login->gate->users;
    struct slice name = credentials->user;
    if (login->method == LOGIN_AS_OWNER) {
        *user = users->owner;
        return true;
    }
    if (login->method == LOGIN_WITHOUT_NAME) {
        *user = find_nameless(login);
        return *user || error_set_code(error, LOGIN_EXPLAINED,
                                       "give login and passcode; without them, %s may connect "
                                       "unless security.anonymous_user is set",
                                       users->guest ? "only loopback" : "nobody");
    }
    bool has_ticket = login->method == LOGIN_BY_TICKET;
    *user = has_ticket ? tickets_find_user(login->gate, credentials->password)
                       : users_find(users, name);
    if (!*user && has_ticket)
        return error_set_code(error, LOGIN_DENIED, "the ticket is not valid");
    return login_check_user(login, name, *user, error);
}

/* Any web page can reach a port on its reader's machine, and the browser shows its certificate
 * unasked. So only a password that the page has to know vouches for one. */
static bool check_page(const struct login *login, struct slice name, struct error *error)
{
    if (!login->is_foreign_page)
        return true;
    if (login->method != LOGIN_BY_PASSWORD)
        return error_set_code(error, LOGIN_EXPLAINED,
                              "a page from this origin must log in; see stomp.ws_origins");
    const struct user *user = users_find(login->gate->users, name);
    return !user || !user->is_built_in ||
           error_set_code(error, LOGIN_EXPLAINED,
                          "a page from this origin can't be guest; see stomp.ws_origins");
}

void login_begin(struct login *login, const struct credentials *credentials)
{
    assert(!login->user && !login->attempt);
    login->method = credentials->method;
    struct error error;
    struct user *user;
    bool is_vouched_for = check_page(login, credentials->user, &error);
    if (is_vouched_for && login->method == LOGIN_BY_PASSWORD)
        attempt_begin(login, credentials);
    else if (is_vouched_for && identify(login, credentials, &user, &error))
        login_accept(login, user);
    else
        login_refuse(login, credentials->user, &error);
}

void login_time_out(struct login *login)
{
    attempt_time_out(login->attempt);
}

static bool check_admission(const struct login *login, const struct grant *grant,
                            struct error *error)
{
    return grant->is_admitted ||
           error_set_code(error, LOGIN_NO_ACCESS, "access to vhost '%.*s' refused for user '%.*s'",
                          SLICE_ARGS(grant->vhost), SLICE_ARGS(login->user->name));
}

bool login_visit(struct login *login, struct slice vhost, struct error *error)
{
    const struct grant *grant = users_grant(login->gate->users, login->user, vhost);
    if (!check_admission(login, grant, error)) {
        login_audit_refusal(login, login->user->name, error->message);
        return false;
    }
    login->grant = grant;
    return true;
}

bool login_enter(struct login *login, struct slice vhost, struct error *error)
{
    if (!login_visit(login, vhost, error))
        return false;
    login->is_client = true;
    login->gate->client_count++;
    login_audit(login, LOGGER_INFO, "login", "logged in %s", method_names[login->method]);
    return true;
}

bool login_has_tag(const struct login *login, const char *tag)
{
    return login->user && user_config_has_tag(login->user->config, tag);
}

/* A new password throws nobody out, or it could not be changed without a pause in the traffic. */
static bool renew(struct login *login, struct error *error)
{
    struct users *users = login->gate->users;
    struct user *user =
        login->method == LOGIN_AS_OWNER ? users->owner : users_find(users, login->user->name);
    /* A stored user that the settings have stopped hiding is someone else. */
    if (!user || user->is_built_in != login->user->is_built_in ||
        (user->account && login->user->setting))
        return error_set_code(error, LOGIN_EXPLAINED, "user '%.*s' is deleted",
                              SLICE_ARGS(login->user->name));
    bool has_password = user->config->password_hash[0] != '\0';
    if ((login->method == LOGIN_WITHOUT_NAME && user != find_nameless(login)) ||
        (login->method == LOGIN_BY_PASSWORD && !has_password))
        return error_set_code(error, LOGIN_EXPLAINED, "user '%.*s' can no longer log in %s",
                              SLICE_ARGS(user->name), method_names[login->method]);
    login->user = user;
    list_remove(&login->user_link);
    list_append(&user->logins, &login->user_link);
    if (login->grant)
        login->grant = users_grant(users, user, login->grant->vhost);
    return !login->grant || check_admission(login, login->grant, error);
}

void login_revoke(struct login *login, const struct error *cause)
{
    login_audit(login, LOGGER_WARN, "revoked", "%s", cause->message);
    login->calls->on_review(login, cause);
    assert(!login->user);
}

void login_review(struct login *login)
{
    struct error error;
    if (renew(login, &error))
        login->calls->on_review(login, NULL);
    else
        login_revoke(login, &error);
}

void login_end(struct login *login)
{
    if (login->attempt)
        attempt_cancel(login->attempt);
    if (login->is_client) {
        login_audit(login, LOGGER_INFO, "logout", "disconnected");
        login->gate->client_count--;
    }
    if (login->user) {
        list_remove(&login->link);
        list_remove(&login->user_link);
    }
    login->user = NULL;
    login->grant = NULL;
    login->is_client = false;
}
