/* Putting a message together from basic.publish, a header frame and body frames. */
#pragma once

#include "amqp/call.h"

bool on_basic_publish(struct call *call);
bool on_confirm_select(struct call *call);
/* A header or a body frame. */
bool publishing_receive_content(struct call *call, const struct amqp_frame *frame);
/* Fails, for a frame that came where a message's next one should have. */
bool publishing_report_gap(struct call *call);
/* For the message that had to wait. */
void publishing_retry(struct channel *channel);
/* Drops the message that is partly there. */
void publishing_abandon(struct channel *channel);
