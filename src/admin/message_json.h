/* A message's properties and its id in a queue, as the API spells them. */
#pragma once

#include "admin/fields.h"
#include "broker/browser.h"

void json_put_properties(struct buffer *json, const char *name, struct slice properties);
/* Appends them in their wire form. `fields` is their own object. */
void properties_from_json(struct fields *fields, struct buffer *properties);

void json_put_message_id(struct buffer *json, const char *name, const struct message_id *id);
bool message_id_read(struct slice text, struct message_id *id);
