#include "base/json_tree.h"

#include "base/memory.h"

json_t *json_of_slice(struct slice text)
{
    return memory_check(
        json_stringn_nocheck(text.size > 0 ? (const char *)text.data : "", text.size));
}

static int append(const char *part, size_t size, void *out)
{
    put_bytes(out, slice_of(part, size));
    return 0;
}

void json_tree_put(struct buffer *out, const json_t *tree)
{
    json_dump_callback(tree, append, out, JSON_COMPACT);
}
