/* Putting a message together from basic.publish, a header frame and body frames. */
#pragma once

#include "amqp/call.h"
#include "amqp/whole_publish.h"

bool on_basic_publish(struct call *call);
bool on_confirm_select(struct call *call);
/* A header or a body frame. */
bool publishing_receive_content(struct call *call, const struct amqp_frame *frame);
/* All three frames at once, on a channel that has no message under way. */
bool publishing_receive_whole(struct call *call, const struct whole_publish *whole);
/* Fails, for a frame that came where a message's next one should have. */
bool publishing_report_gap(struct call *call);
/* Publishes the message that is all there, or defers it. */
bool publishing_finish(struct call *call);
/* Sends back a mandatory message that had no route. */
void publishing_return(struct channel *channel, struct message *message);
/* Lets go of the incoming message, whether it is published or only partly there. */
void publishing_reset(struct channel *channel);
