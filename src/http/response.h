/* Writing an answer: http_begin, any headers, and then one of the ends. */
#pragma once

#include "http/service.h"

void http_begin(struct http_call *call, enum http_status status);
/* `value` must hold no line end. */
void http_put_header(struct http_call *call, const char *name, struct slice value);
/* For a status of 1xx, which has no body. */
void http_end_interim(struct http_call *call);
/* Without a body, `content_type` may be NULL. */
void http_end(struct http_call *call, const char *content_type, struct slice body);
/* The body is one line of plain text. */
void http_end_with_text(struct http_call *call, const char *text);

/* Whole answers. This one frees `json`. */
void http_answer_json(struct http_call *call, struct buffer *json);
void http_refuse(struct http_call *call, enum http_status status, const char *text);
/* Takes over `stream`, and sends its next part. The connection asks for the others. */
void http_advance(struct http_call *call, struct http_stream *stream);
