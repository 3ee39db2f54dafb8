/* Reads HTTP/1.1 requests, with llhttp and a few rules that are stricter than its own. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"

enum {
    HTTP_HEAD_MAX_BYTES = 16 * KIB, /* the request line and the headers, through the blank line */
    HTTP_HEADERS_MAX = 100,
    HTTP_BODY_MAX_BYTES = 64 * KIB, /* unless the route takes more */
};

enum http_status {
    HTTP_CONTINUE = 100,
    HTTP_SWITCHING_PROTOCOLS = 101,
    HTTP_OK = 200,
    HTTP_CREATED = 201,
    HTTP_ACCEPTED = 202,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_CONFLICT = 409,
    HTTP_PRECONDITION_FAILED = 412,
    HTTP_CONTENT_TOO_LARGE = 413,
    HTTP_UPGRADE_REQUIRED = 426,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_HEADERS_TOO_LARGE = 431,
    HTTP_UNAVAILABLE = 503,
    HTTP_VERSION_NOT_SUPPORTED = 505,
};

struct http_header {
    struct slice name;
    struct slice value;
};

/* Its slices last as long as the parser. */
struct http_request {
    struct slice method;
    struct slice path; /* neither this nor the query is decoded */
    struct slice query;
    struct slice body;
    bool is_http_1_0;
    bool keeps_alive;
    size_t header_count;
    struct http_header headers[HTTP_HEADERS_MAX];
};

enum http_parse_result {
    HTTP_PARSED,
    HTTP_INCOMPLETE,      /* all of the input is used */
    HTTP_AWAITS_CONTINUE, /* the client holds its body back until it is told to go on */
    HTTP_FAILED,          /* `error.code` is the status to answer with */
};

/* It reads one request, so that an idle connection needs none. */
struct http_parser;

/* The most bytes of body for a request with that head. */
typedef size_t http_body_limit(const void *context, const struct http_request *request);

/* Without a `limit`, that is HTTP_BODY_MAX_BYTES. */
struct http_parser *http_parser_new(http_body_limit *limit, const void *context);
/* Accepts NULL. */
void http_parser_free(struct http_parser *parser);
/* Leaves in `input` what follows the request. */
enum http_parse_result http_parse(struct http_parser *parser, struct reader *input,
                                  struct error *error);
const struct http_request *http_parser_request(const struct http_parser *parser);

/* The value of the header of that name. NULL if there is none, or more than one. */
const struct slice *http_only_header(const struct http_request *request, const char *name);
/* Whether a header of that name has `token` in its comma-separated list. */
bool http_has_token(const struct http_request *request, const char *name, const char *token);
/* Appends the decoded value of the query's first parameter of that name, if there is one. */
void http_put_parameter(struct buffer *value, const struct http_request *request, const char *name);
