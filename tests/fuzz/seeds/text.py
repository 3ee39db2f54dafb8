"""What an AMQP broker sends to the load tool, for fuzz_text.c."""

from tests.harness.frames import BODY, frame, header_frame, method_frame

SEEDS = {
    "bench-events": b"e"
    + method_frame(1, "basic.deliver", delivery_tag=1)
    + header_frame(1, 16)
    + frame(BODY, 1, bytes(16))
    + method_frame(1, "basic.ack", delivery_tag=1, multiple=True)
    + method_frame(1, "channel.close", reply_code=404, reply_text="no")
}
