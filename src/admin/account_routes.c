#include "admin/account_routes.h"

#include "base/json_tree.h"

bool api_move_name(struct api_call *call, size_t index, const char *member, struct error *error)
{
    struct slice name = call->names[index];
    if (!slice_is_utf8(name))
        return error_set(error, "'%s' in the path is not UTF-8", member);
    json_object_set_new(call->body, member, json_of_slice(name));
    return true;
}

bool api_check_heeded(const char *unheeded, struct error *error)
{
    return !unheeded || error_set(error, "%s", unheeded);
}
