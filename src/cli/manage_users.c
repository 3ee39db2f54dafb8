/* `users`. */
#include <stdlib.h>

#include "cli/lists.h"
#include "cli/password_input.h"

#define USER_SUBJECT "user '%1'"

static const struct column user_columns[] = {{"name", "name", FORM_TEXT},
                                             {"tags", "tags", FORM_TEXT},
                                             {"setting", "defined_by", FORM_TEXT},
                                             {0}};
static const struct column user_details[] = {
    {"Name", "name", FORM_TEXT},
    {"Tags", "tags", FORM_TEXT},
    {"Setting", "defined_by", FORM_TEXT},
    {0},
};
static const struct column permission_columns[] = {
    {"vhost", "vhost", FORM_TEXT},
    {"configure", "configure", FORM_TEXT},
    {"write", "write", FORM_TEXT},
    {"read", "read", FORM_TEXT},
    {0},
};
static const struct column topic_columns[] = {
    {"vhost", "vhost", FORM_TEXT},
    {"exchange", "exchange", FORM_TEXT},
    {"write", "write", FORM_TEXT},
    {"read", "read", FORM_TEXT},
    {0},
};

static int set_password(struct order *order)
{
    if (order_option(order, OPTION_NO_PASSWORD)) {
        order_set_text(order, "password_hash", "");
        return EXIT_SUCCESS;
    }
    struct buffer password = {0};
    struct error error;
    bool ok =
        password_read_new(&password, &error) &&
        (password.size > 0 || error_set(&error, "the password is empty")) &&
        (slice_is_utf8(buffer_slice(&password)) || error_set(&error, "the password is not UTF-8"));
    if (ok)
        json_object_set_new(order->fields, "password",
                            json_stringn((const char *)password.data, password.size));
    buffer_free(&password);
    return ok ? EXIT_SUCCESS : order_fail(order, EXIT_BAD_OPTIONS, "%s", error.message);
}

/* Any word is a tag to the API, so a password that was put there by rabbitmqctl's habit would be
 * stored for all to see. It isn't repeated here either. */
static int set_tags(struct order *order)
{
    static const char *const known[] = {"administrator", "monitoring", "policymaker", "management",
                                        "impersonator"};
    json_t *tags = memory_check(json_array());
    json_object_set_new(order->fields, "tags", tags);
    for (size_t i = 1; i < order->operands.count; i++) {
        for (size_t k = 0; k < COUNT_OF(known); k++)
            if (strcmp(order->operands.items[i], known[k]) == 0)
                json_array_append_new(tags, json_string(known[k]));
        if (json_array_size(tags) < i)
            return order_fail(
                order, EXIT_BAD_OPTIONS,
                "a TAG is administrator, monitoring, policymaker, management or impersonator");
    }
    return EXIT_SUCCESS;
}

static int describe_new_user(struct order *order)
{
    int status = set_tags(order);
    if (status == EXIT_SUCCESS)
        status = order_require_absence(order);
    return status == EXIT_SUCCESS ? set_password(order) : status;
}

/* A PUT clears what it isn't told. */
static int keep_field(struct order *order, const char *field)
{
    int status = order_get(order, order->path);
    json_object_set(order->fields, field, json_object_get(order->json, field));
    return status == EXIT_SUCCESS ? order_require_success(order) : status;
}

static int change_password(struct order *order)
{
    int status = keep_field(order, "tags");
    return status == EXIT_SUCCESS ? set_password(order) : status;
}

static int change_tags(struct order *order)
{
    int status = set_tags(order);
    if (status == EXIT_SUCCESS)
        status = keep_field(order, "password_hash");
    json_object_set(order->fields, "hashing_algorithm",
                    json_object_get(order->json, "hashing_algorithm"));
    return status;
}

static int set_patterns(struct order *order)
{
    order_set_text(order, "configure", order_operand(order, 2));
    order_set_text(order, "write", order_operand(order, 3));
    order_set_text(order, "read", order_operand(order, 4));
    return EXIT_SUCCESS;
}

const struct management_command users_command = {
    "users",
    ACTIONS(
        {"list", "[TEXT]", "Lists the users, or those with TEXT in their names.", .path = "users",
         .views = VIEWS({.columns = user_columns}), .prepare = list_prepare,
         .conclude = list_narrow},
        {"show", "USER", "Shows a user's tags and permissions.", .path = "users/%1",
         .subject = USER_SUBJECT,
         .views = VIEWS({.columns = user_details},
                        {permission_columns, "permissions", "Permissions", "users/%1/permissions"},
                        {topic_columns, "topic_permissions", "Topic permissions",
                         "users/%1/topic-permissions"})},
        {"add", "USER [TAG]...", "Adds a user, who has no permissions yet.", TAKES(NO_PASSWORD),
         "PUT", "users/%1", USER_SUBJECT, .done = "Added " USER_SUBJECT ".",
         .prepare = describe_new_user},
        {"set-password", "USER", "Changes the password.", TAKES(NO_PASSWORD), "PUT", "users/%1",
         USER_SUBJECT, .done = "Set the password of " USER_SUBJECT ".", .prepare = change_password},
        {"set-tags", "USER [TAG]...", "Replaces the tags.", 0, "PUT", "users/%1", USER_SUBJECT,
         .done = "Set the tags of " USER_SUBJECT ".", .prepare = change_tags},
        {"set-permissions", "USER CONFIGURE WRITE READ",
         "Lets the user into a virtual host, with a regular expression for each right.",
         TAKES(VHOST), "PUT", "permissions/%v/%1", VHOST_SUBJECT " or no " USER_SUBJECT,
         .done = "Set the permissions of " USER_SUBJECT " in " VHOST_SUBJECT ".",
         .prepare = set_patterns},
        {"clear-permissions", "USER", "Shuts the user out of a virtual host.", TAKES(VHOST),
         "DELETE", "permissions/%v/%1", "permission for " USER_SUBJECT " in " VHOST_SUBJECT,
         .done = "Cleared the permissions of " USER_SUBJECT " in " VHOST_SUBJECT "."},
        {"delete", "USER", "Deletes the user, and closes their connections.", 0, "DELETE",
         "users/%1", USER_SUBJECT, .done = "Deleted " USER_SUBJECT "."}),
    "A new password is asked for on the terminal, or read as one line from standard input.\n"
    "A TAG is administrator, monitoring, policymaker, management or impersonator.",
};
