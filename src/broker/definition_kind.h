/* The kinds of stored definition. docs/storage-format.md has their fields. */
#pragma once

enum definition_kind {
    DEFINITION_VHOST = 1,
    DEFINITION_EXCHANGE = 2,
    DEFINITION_QUEUE = 3,
    DEFINITION_BINDING = 4,
    DEFINITION_GROUP = 5,
    DEFINITION_POLICY = 6,
    DEFINITION_BUCKET = 7,
    DEFINITION_KEY_PAGE = 8,
    DEFINITION_BOOKMARK = 9,
    DEFINITION_KIND_END,
};
