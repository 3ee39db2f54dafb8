/* Who a connection is, whatever its protocol: from its credentials until it ends or is thrown out.
 * Each step goes to the audit trail. */
#pragma once

#include "auth/gate.h"

enum {
    BEFORE_LOGIN_MAX_BYTES = 64 * 1024 /* that a protocol takes */
};

/* The values of `error.code` here. All messages are fit for the client. */
enum login_failure {
    LOGIN_DENIED = 1, /* the cause is only in the log */
    LOGIN_EXPLAINED,
    LOGIN_BUSY,
    LOGIN_NO_ACCESS, /* to the virtual host */
};

enum login_method {
    LOGIN_BY_PASSWORD,
    LOGIN_BY_CERTIFICATE, /* which has been verified */
    LOGIN_WITHOUT_NAME,
    LOGIN_BY_TICKET, /* which takes the password's place */
    LOGIN_AS_OWNER,  /* of the data directory */
};

struct credentials {
    enum login_method method;
    struct slice user;
    struct slice password;
};

struct login;

struct login_calls {
    const char *protocol;
    /* `refusal` is NULL if it is accepted. */
    void (*on_verdict)(struct login *login, const struct error *refusal);
    /* The rules have changed. With a `revocation`, the callee must end the login. */
    void (*on_review)(struct login *login, const struct error *revocation);
};

struct login {
    struct gate *gate;
    const struct login_calls *calls;
    const char *peer;
    bool is_loopback;
    bool is_foreign_page; /* a web page whose origin is neither loopback nor listed */

    enum login_method method;
    struct attempt *attempt;   /* until the verdict */
    struct user *user;         /* once it is accepted */
    const struct grant *grant; /* once it is in a virtual host */
    bool is_client;            /* it has entered that, and not only for a visit */
    struct list link;
    struct list user_link;
};

/* For what the broker does by itself. It has every right, and no name. */
extern const struct login login_of_broker;

/* Set the first five fields before, and leave the rest zero. The verdict may come before this
 * returns. */
void login_begin(struct login *login, const struct credentials *credentials);

static inline bool login_is_pending(const struct login *login)
{
    return login->attempt != NULL;
}

/* For one that is still pending when its protocol's time is up. The verdict is LOGIN_BUSY. */
void login_time_out(struct login *login);

bool login_enter(struct login *login, struct slice vhost, struct error *error);
/* Likewise, for one request: it is not counted as a client, and not audited unless it fails. */
bool login_visit(struct login *login, struct slice vhost, struct error *error);
bool login_has_tag(const struct login *login, const char *tag);
/* Harmless if it has not begun. It may then begin again. */
void login_end(struct login *login);

__attribute__((format(printf, 4, 5))) void login_audit(const struct login *login,
                                                       enum logger_level level, const char *event,
                                                       const char *format, ...);
/* For a refusal that the protocol finds. The second gives the verdict too. */
void login_audit_refusal(const struct login *login, struct slice user, const char *cause);
void login_refuse(struct login *login, struct slice user, const struct error *cause);

/* For gate.c and attempt.c. */
/* Fails if `name` has led to no `user`, or to one who may not log in from that address. */
bool login_check_user(const struct login *login, struct slice name, const struct user *user,
                      struct error *error);
void login_review(struct login *login);
void login_revoke(struct login *login, const struct error *cause);
void login_accept(struct login *login, struct user *user);
