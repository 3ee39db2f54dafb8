#include "admin/account_fields.h"
#include "admin/accounts.h"
#include "base/json_tree.h"

bool cluster_name_json_check(json_t *value, struct error *error)
{
    size_t size = json_string_length(value);
    return (size > 0 && size <= ACCOUNT_NAME_MAX_BYTES) ||
           error_set(error, "the cluster's name must be a string of 1 to %d bytes",
                     ACCOUNT_NAME_MAX_BYTES);
}

bool cluster_name_json_apply(struct admin *admin, json_t *value, struct error *error)
{
    return registry_set_cluster_name(admin->broker, json_slice(value), error);
}

void cluster_name_json_put(struct buffer *json, const char *name, const struct admin *admin)
{
    json_put_string(json, name, registry_cluster_name(admin->broker));
}
