/* A private key or a password's hash that was put in the wrong place is still a secret. These
 * tell one by its look, so that it isn't shown. */
#pragma once

#include "base/slice.h"

bool secret_has_pem(struct slice text);
/* Where the secret part of a PEM text, also in base64, or of a bcrypt hash starts; or the size of
 * `text`, if it holds neither. */
size_t secret_offset(struct slice text);
/* Whether all of it could be a hash. One of RabbitMQ's has no mark, and some paths look the same,
 * so this is a reason to hide a text but not to refuse it. */
bool secret_may_be_hash(struct slice text);
/* Whether the value of a key that is spelled so is meant to be secret, wherever that key is. */
bool secret_is_promised_by(struct slice key);
/* Where the password of a user:password@host may start; or the size of `text`. */
size_t secret_offset_in_url(struct slice text);
