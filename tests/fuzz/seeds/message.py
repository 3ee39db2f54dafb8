"""Tables and properties, for fuzz_message.c and the other seeds."""

from tests.harness.fields import NUMBER_FIELDS, Field, encode_entries
from tests.harness.frames import encode_properties

EVERY_TYPE = {
    **{kind: Field(kind, 1) for kind in NUMBER_FIELDS},
    "D": Field("D", (2, 314)), "S": "text", "x": b"\0", "V": None, "A": [1, ["a"]], "F": {"a": {}},
}  # fmt: skip
RULES = {
    "x-message-ttl": 5000, "x-expires": 900000, "x-max-length": 3, "x-max-length-bytes": 999,
    "x-overflow": "reject-publish-dlx", "x-max-priority": 2, "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": "q", "x-delivery-limit": 2, "x-retry-delay": 100,
    "x-retry-multiplier": 1.5, "x-message-deduplication": True, "x-cache-size": 2,
}  # fmt: skip
STREAM = {"x-queue-type": "stream", "x-max-age": "7D", "x-max-length-bytes": 999}
EVERY_PROPERTY = encode_properties(
    content_type="text/plain", content_encoding="gzip", delivery_mode=2, priority=1,
    headers={**EVERY_TYPE, "CC": ["q"], "BCC": ["r"], "x-delay": 50, "x-death": [{"count": 1}]},
    correlation_id="c", reply_to="q", expiration="1000", message_id="m", timestamp=1, type="t",
    user_id="guest", app_id="a", cluster_id="",
)  # fmt: skip

SEEDS = {
    "types": b"t" + encode_entries(EVERY_TYPE),
    "rules": b"t" + encode_entries(RULES),
    "stream": b"t" + encode_entries({**STREAM, "x-stream-offset": "1h"}),
    "properties": b"p" + EVERY_PROPERTY,
    "selector": b"sJMSPriority * -l / 2.5e0 BETWEEN d AND 0x10 OR S LIKE 't_x%!%' ESCAPE '!' AND "
    b"JMSType NOT IN ('a', 'b''c') OR (V IS NOT NULL AND t = TRUE) OR D + f <> JMSTimestamp\n"
    + EVERY_PROPERTY,
}
