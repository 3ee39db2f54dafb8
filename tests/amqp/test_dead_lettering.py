"""A rejected message goes to its queue's dead-letter exchange, with a history of its deaths."""

import time
from collections.abc import Callable
from typing import Any

import pika
import pytest

from tests.amqp.queues import QUORUM, deaths_of, declare, let_time_pass, reopen, to
from tests.harness.bodies import KIB, MIB, bodies_of, check_body, numbered, sized_body
from tests.harness.broker import Broker
from tests.harness.channel import PERSISTENT, Channel, unique_name
from tests.harness.client import Connection
from tests.harness.errors import channel_error
from tests.harness.fields import Field
from tests.harness.frames import Method, decode_properties, method_frame
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

EXCHANGE, KEY = "x-dead-letter-exchange", "x-dead-letter-routing-key"


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


@pytest.fixture
def channel(connection: Connection) -> Channel:
    return connection.channel(confirm=True)


@pytest.fixture
def dead(channel: Channel) -> str:
    return channel.declare_queue(durable=True)


@pytest.fixture
def queue(channel: Channel, dead: str) -> str:
    return declare_before(channel, dead)


def declare_before(channel: Channel, target: str, name: str | None = None) -> str:
    return channel.declare_queue(name, durable=True, arguments={EXCHANGE: "", KEY: target})


def reject_next(channel: Channel, queue: str) -> None:
    channel.reject(channel.take(queue).delivery_tag)


def history_of(message: Method) -> list[tuple[str, int]]:
    return [(death["queue"], death["count"]) for death in message.properties["headers"]["x-death"]]


def test_the_exact_headers(channel: Channel, dead: str) -> None:
    entrance, exchange = channel.declare_exchange("topic"), channel.declare_exchange("direct")
    queue = channel.declare_queue(arguments={EXCHANGE: exchange})
    channel.bind(queue, entrance, "#")
    channel.bind(dead, exchange, "a.key")
    channel.publish(entrance, "a.key", b"body", headers={"mine": Field("s", 7)})
    started = int(time.time())
    reject_next(channel, queue)

    letter = channel.take(dead)
    assert (letter.exchange, letter.routing_key, letter.body) == (exchange, "a.key", b"body")
    assert not letter.redelivered
    headers = decode_properties(letter.raw_properties, typed=True)["headers"]
    died = headers["x-death"].value[0].value["time"].value
    assert started - 1 <= died <= time.time()
    death = {
        "count": Field("l", 1),
        "reason": Field("S", "rejected"),
        "queue": Field("S", queue),
        "time": Field("T", died),
        "exchange": Field("S", entrance),
        "routing-keys": Field("A", [Field("S", "a.key")]),
    }
    summaries = {
        f"x-{which}-death-{name}": death[name]
        for which in ("first", "last")
        for name in ("reason", "queue", "exchange")
    }
    assert (
        headers == {"mine": Field("s", 7), "x-death": Field("A", [Field("F", death)])} | summaries
    )
    assert channel.drain(queue) == []


def test_the_routing_key_is_replaced(channel: Channel, queue: str, dead: str) -> None:
    channel.publish("", queue)
    reject_next(channel, queue)
    letter = channel.take(dead)
    assert (letter.exchange, letter.routing_key) == ("", dead)
    assert letter.properties["headers"]["x-death"][0]["routing-keys"] == [queue]


def test_properties_are_kept_but_for_the_expiration(
    channel: Channel, queue: str, dead: str
) -> None:
    kept = {
        "content_type": "text/plain",
        "delivery_mode": PERSISTENT,
        "priority": 3,
        "correlation_id": "c",
        "reply_to": "r",
        "message_id": "m",
        "timestamp": 1234,
        "type": "t",
        "user_id": "guest",
        "app_id": "a",
    }
    channel.publish("", queue, expiration="600000", **kept)
    reject_next(channel, queue)
    properties = channel.take(dead).properties
    assert properties.pop("headers")["x-death"][0]["original-expiration"] == "600000"
    assert properties == kept


def test_only_what_is_rejected_for_good_dies(channel: Channel, queue: str, dead: str) -> None:
    channel.fill(queue, numbered(8))
    tags = [channel.take(queue).delivery_tag for _ in range(8)]
    channel.ack(tags[1])
    channel.nack(tags[6])
    channel.reject(tags[2], requeue=True)
    channel.nack(tags[4], multiple=True)
    channel.nack(tags[5], requeue=True)
    channel.wait_for_ready(queue, 2)
    channel.call("queue.purge", queue=queue)
    channel.reject(tags[7])
    assert [channel.take(dead).body for _ in range(5)] == [b"6", b"0", b"3", b"4", b"7"]
    assert channel.drain(dead) == []


def test_rejections_in_one_write_keep_their_order(channel: Channel, queue: str, dead: str) -> None:
    channel.fill(queue, numbered(4))
    tags = [channel.take(queue).delivery_tag for _ in range(4)]
    channel.connection.write(
        b"".join(
            method_frame(channel.number, "basic.reject", delivery_tag=tags[i]) for i in (2, 0, 3, 1)
        )
    )
    assert [channel.take(dead).body for _ in range(4)] == [b"2", b"0", b"3", b"1"]


def test_repeated_deaths_are_counted(channel: Channel) -> None:
    one, other = unique_name(), unique_name()
    declare_before(channel, other, one)
    declare_before(channel, one, other)
    channel.publish("", one, expiration="600000")
    for queue in (one, other, one, other, one):
        reject_next(channel, queue)
    letter = channel.take(other)
    assert history_of(letter) == [(one, 3), (other, 2)]
    assert letter.properties["headers"]["x-death"][0]["original-expiration"] == "600000"
    channel.reject(letter.delivery_tag)
    letter = channel.take(one)
    assert history_of(letter) == [(other, 3), (one, 3)]
    headers = letter.properties["headers"]
    assert (headers["x-first-death-queue"], headers["x-last-death-queue"]) == (one, other)


def test_a_queue_can_be_its_own_target(channel: Channel) -> None:
    queue = channel.declare_queue(arguments={EXCHANGE: ""})
    channel.publish("", queue)
    for _ in range(3):
        reject_next(channel, queue)
    assert history_of(channel.take(queue)) == [(queue, 3)]


def test_a_republished_history_starts_again(channel: Channel, queue: str, dead: str) -> None:
    channel.publish("", queue)
    reject_next(channel, queue)
    headers = decode_properties(channel.take(dead).raw_properties, typed=True)["headers"]
    other = declare_before(channel, dead)
    for target in (queue, other):
        channel.publish("", target, headers=headers)
        message = channel.take(target)
        assert history_of(message) == [(queue, 1)]
        channel.reject(message.delivery_tag)
        letter = channel.take(dead)
        assert history_of(letter) == [(target, 1)]
        assert letter.properties["headers"]["x-first-death-queue"] == target
        assert letter.properties["headers"]["x-last-death-queue"] == target


@pytest.mark.parametrize("value", ["text", [1, "a"], [{"count": "many", "queue": 1}]])
def test_a_history_that_is_none_is_replaced(
    channel: Channel, queue: str, dead: str, value: Any
) -> None:
    channel.publish("", queue, headers={"x-death": value})
    reject_next(channel, queue)
    assert history_of(channel.take(dead)) == [(queue, 1)]


def test_every_bound_queue_gets_a_copy(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout", internal=True)
    targets = [channel.bound_queue(exchange) for _ in range(3)]
    queue = channel.declare_queue(arguments={EXCHANGE: exchange})
    channel.publish("", queue, b"body")
    reject_next(channel, queue)
    assert [channel.take(target).body for target in targets] == [b"body"] * 3


def test_a_stream_can_take_dead_letters(channel: Channel) -> None:
    stream = channel.declare_queue(durable=True, arguments={"x-queue-type": "stream"})
    queue = declare_before(channel, stream)
    channel.publish("", queue, b"body")
    reject_next(channel, queue)
    channel.qos(1)
    channel.consume(stream, arguments={"x-stream-offset": "first"})
    assert history_of(channel.delivery()) == [(queue, 1)]


def test_without_its_exchange_a_message_is_dropped(channel: Channel, dead: str) -> None:
    exchange = unique_name()
    queue = channel.declare_queue(arguments={EXCHANGE: exchange})
    channel.fill(queue, [b"dropped", b"kept"])
    reject_next(channel, queue)
    kept = channel.take(queue)
    channel.bind(dead, channel.declare_exchange("fanout", exchange))
    channel.reject(kept.delivery_tag)
    assert channel.take(dead).body == b"kept"
    assert channel.drain(queue) == []


def test_a_deleted_queue_dead_letters_nothing(channel: Channel, queue: str, dead: str) -> None:
    channel.fill(queue, numbered(2))
    message = channel.take(queue)
    channel.call("queue.delete", queue=queue)
    channel.reject(message.delivery_tag)
    channel.publish("", dead, b"fence")
    assert channel.take(dead).body == b"fence"


def test_each_reason_has_its_own_entry(channel: Channel) -> None:
    work, wait = unique_name(), unique_name()
    declare(channel, work, max_length_bytes=10, **to(wait))
    declare(channel, wait, **to(work))
    channel.publish("", work, b"body", expiration="0")
    reject_next(channel, wait)
    reject_next(channel, work)
    reject_next(channel, wait)
    channel.wait_for_ready(work, 1)
    channel.publish("", work, b"pushes out")
    letter = channel.take(wait)
    assert deaths_of(letter) == [
        (work, "maxlen", 1),
        (wait, "rejected", 2),
        (work, "rejected", 1),
        (work, "expired", 1),
    ]
    headers = letter.properties["headers"]
    assert headers["x-first-death-reason"] == "expired"
    assert headers["x-last-death-reason"] == "maxlen"


def test_a_cycle_with_a_rejection_goes_on(channel: Channel) -> None:
    work, wait = unique_name(), unique_name()
    declare(channel, work, **to(wait))
    declare(channel, wait, message_ttl=5, **to(work))
    channel.publish("", work)
    for _ in range(3):
        reject_next(channel, work)
    assert deaths_of(channel.take(work)) == [(wait, "expired", 3), (work, "rejected", 3)]


def check_that_a_ring_is_passed_once(channel: Channel, size: int, **cause: int) -> None:
    """A witness is bound beside each queue of the ring, and gets a copy of each dead letter."""
    exchanges = [channel.declare_exchange("fanout") for _ in range(size)]
    ring = [declare(channel, dead_letter_exchange=exchange, **cause) for exchange in exchanges]
    witness = declare(channel)
    for index, exchange in enumerate(exchanges):
        channel.bind(ring[(index + 1) % size], exchange)
        channel.bind(witness, exchange)
    channel.publish("", ring[0])
    assert [deaths_of(channel.take(witness))[0][0] for _ in ring] == ring
    let_time_pass(channel, 30)
    assert [channel.inspect(queue).message_count for queue in (witness, *ring)] == [0] * (size + 1)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("cause", [{"message_ttl": 1}, {"max_length": 0}], ids=["ttl", "length"])
def test_a_cycle_without_a_rejection_ends(channel: Channel, size: int, cause: Any) -> None:
    check_that_a_ring_is_passed_once(channel, size, **cause)


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("cause", [{"message_ttl": 1}, {"max_length": 0}], ids=["ttl", "length"])
def test_a_cycle_longer_than_the_history_ends(
    start_stoatmq: Callable[..., StoatMQ], cause: Any
) -> None:
    channel = start_stoatmq(x_death_max_entries=1).connect().channel()
    check_that_a_ring_is_passed_once(channel, 3, **cause)


@pytest.mark.stoatmq_only
def test_a_rejection_counts_though_the_history_hides_it(
    start_stoatmq: Callable[..., StoatMQ],
) -> None:
    channel = start_stoatmq(x_death_max_entries=1).connect().channel()
    declare(channel, "work", **to("wait"))
    declare(channel, "wait", message_ttl=1, **to("work"))
    channel.publish("", "work")
    for _ in range(3):
        reject_next(channel, "work")
    assert deaths_of(channel.take("work")) == [("wait", "expired", 3)]


def test_a_full_queue_that_is_its_own_target(channel: Channel) -> None:
    queue = declare(channel, max_length=1, overflow="reject-publish-dlx", dead_letter_exchange="")
    assert [channel.offer("", queue, body) for body in numbered(2)] == [True, False]
    let_time_pass(channel.connection.channel(), 10)
    assert channel.drain_bodies(queue) == [b"0"]


def test_the_history_lists_cc_keys_but_not_bcc(channel: Channel, queue: str, dead: str) -> None:
    channel.publish("", queue, headers={"CC": ["seen"], "BCC": ["unseen"]})
    reject_next(channel, queue)
    headers = channel.take(dead).properties["headers"]
    assert headers["x-death"][0]["routing-keys"] == [queue, "seen"]
    assert "BCC" not in headers


def test_with_a_new_key_cc_stays_but_does_not_route(channel: Channel, dead: str) -> None:
    exchange = channel.declare_exchange("direct")
    queue = declare(channel, dead_letter_exchange=exchange, dead_letter_routing_key="new")
    channel.bind(dead, exchange, "new")
    copied = channel.bound_queue(exchange, "seen")
    channel.publish("", queue, headers={"CC": ["seen"]})
    reject_next(channel, queue)
    headers = channel.take(dead).properties["headers"]
    assert channel.drain(copied) == []
    assert headers["CC"] == ["seen"]


def test_without_a_new_key_cc_routes_the_dead_letter(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    queue = declare(channel, dead_letter_exchange=exchange)
    targets = [channel.bound_queue(exchange, key) for key in (queue, "seen")]
    channel.publish("", queue, headers={"CC": ["seen"]})
    reject_next(channel, queue)
    assert [channel.take(target).routing_key for target in targets] == [queue, queue]


def test_without_a_new_key_bcc_routes_the_dead_letter(channel: Channel) -> None:
    exchange = channel.declare_exchange("direct")
    queue = declare(channel, dead_letter_exchange=exchange)
    first, blind = (channel.bound_queue(exchange, key) for key in (queue, "unseen"))
    channel.publish("", queue, headers={"BCC": ["unseen"]})
    reject_next(channel, queue)
    assert "BCC" not in channel.take(first).properties["headers"]
    channel.publish("", blind, b"fence")
    assert channel.take(blind).body == b""


def test_field_types_keep_their_octets(channel: Channel, queue: str, dead: str) -> None:
    sent = {kind: Field(kind, 1) for kind in "tbBsuIilfdT"}
    sent |= {"D": Field("D", (2, 314)), "x": Field("x", b"\0"), "V": Field("V", None)}
    channel.publish("", queue, headers=sent)
    reject_next(channel, queue)
    headers = decode_properties(channel.take(dead).raw_properties, typed=True)["headers"]
    assert {name: headers[name] for name in sent} == sent


def test_a_dead_letter_takes_the_alternate_exchange(channel: Channel, dead: str) -> None:
    channel.bind(dead, alternate := channel.declare_exchange("fanout"))
    exchange = channel.declare_exchange("direct", arguments={"alternate-exchange": alternate})
    queue = declare(channel, dead_letter_exchange=exchange)
    channel.publish("", queue)
    reject_next(channel, queue)
    assert channel.take(dead).exchange == exchange


def test_a_full_target_loses_the_dead_letter(channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    full = declare(channel, max_length=1, overflow="reject-publish")
    channel.bind(full, exchange)
    witness = channel.bound_queue(exchange)
    queue = declare(channel, dead_letter_exchange=exchange)
    channel.fill(queue, numbered(2))
    for _ in range(2):
        reject_next(channel, queue)
    channel.wait_for_ready(witness, 2)
    assert channel.drain_bodies(full) == [b"0"]


AT_LEAST_ONCE = QUORUM | {"dead_letter_strategy": "at-least-once", "overflow": "reject-publish"}


def test_at_least_once(channel: Channel, dead: str) -> None:
    queue = declare(channel, **AT_LEAST_ONCE, **to(dead))
    channel.publish("", queue)
    reject_next(channel, queue)
    assert deaths_of(channel.take(dead)) == [(queue, "rejected", 1)]


@pytest.mark.differs(reason="RabbitMQ tries again only after three minutes")
def test_at_least_once_waits_for_a_route_and_for_room(channel: Channel) -> None:
    missing, full = unique_name(), declare(channel, max_length=1, overflow="reject-publish")
    channel.publish("", full, b"in the way")
    for target in (missing, full):
        queue = declare(channel, **AT_LEAST_ONCE, **to(target))
        channel.publish("", queue, b"kept")
        reject_next(channel, queue)
        channel.wait_for_ready(queue, 0)
    let_time_pass(channel.connection.channel(), 10)
    declare(channel, missing)
    assert channel.get(full, no_ack=True).body == b"in the way"
    assert [channel.take(target).body for target in (missing, full)] == [b"kept", b"kept"]


@pytest.mark.stoatmq_only
def test_at_least_once_waits_through_a_restart(
    stoatmq: StoatMQ, channel: Channel, restart: Callable[[StoatMQ], None]
) -> None:
    declare(channel, "queue", **AT_LEAST_ONCE, **to("dead"))
    assert channel.offer("", "queue", b"kept")
    reject_next(channel, "queue")
    declare(channel)
    channel = reopen(stoatmq, restart)
    assert channel.try_get("queue") is None
    declare(channel, "dead")
    assert deaths_of(channel.take("dead")) == [("queue", "rejected", 1)]


@pytest.mark.parametrize(("value", "kind"), [(1, "signedint"), (None, "void")])
def test_an_exchange_of_the_wrong_type(channel: Channel, value: Any, kind: str) -> None:
    queue = unique_name()
    text = f"invalid type '{kind}' for arg '{EXCHANGE}' in queue '{queue}' in vhost '/'"
    with channel_error(406, "queue.declare", text):
        channel.declare_queue(queue, arguments={EXCHANGE: value})


@pytest.mark.parametrize("arguments", [{EXCHANGE: "", KEY: 1}, {KEY: "key"}])
def test_an_invalid_routing_key(channel: Channel, arguments: Any) -> None:
    queue = unique_name()
    with channel_error(406, "queue.declare", f"invalid arg '{KEY}' for queue '{queue}'"):
        channel.declare_queue(queue, arguments=arguments)


@pytest.mark.differs(reason="RabbitMQ takes a name that no frame can carry")
@pytest.mark.parametrize("name", [EXCHANGE, KEY])
def test_a_name_of_more_than_255_bytes(channel: Channel, name: str) -> None:
    with channel_error(406, "queue.declare", f"invalid arg '{name}'"):
        channel.declare_queue(arguments={EXCHANGE: "", name: "n" * 256})


@pytest.mark.parametrize("name", [EXCHANGE, KEY])
def test_the_arguments_are_compared(channel: Channel, queue: str, dead: str, name: str) -> None:
    declare_before(channel, dead, queue)
    with channel_error(406, "queue.declare", f"inequivalent arg '{name}'"):
        channel.declare_queue(queue, durable=True, arguments={EXCHANGE: "", KEY: dead, name: "new"})


@pytest.mark.threads
@pytest.mark.parametrize("delivery_mode", [1, PERSISTENT])
@pytest.mark.parametrize(("count", "size"), [(2, 5 * MIB), (1200, 32 * KIB)])
def test_more_than_is_kept_in_memory(
    channel: Channel, queue: str, dead: str, count: int, size: int, delivery_mode: int
) -> None:
    channel.fill(queue, (sized_body(n, size) for n in range(count)), delivery_mode=delivery_mode)
    channel.wait_for_confirms()
    channel.consume(queue)
    channel.nack(channel.deliveries(count)[-1].delivery_tag, multiple=True)
    channel.consume(dead, no_ack=True)
    for number in range(count):
        check_body(channel.delivery().body, number, size)
    channel.call("queue.delete", queue=queue)


def test_with_pika(broker: Broker, queue: str, dead: str) -> None:
    with pika.BlockingConnection(pika.URLParameters(broker.url)) as connection:
        client = connection.channel()
        client.basic_publish("", queue, b"body")
        client.basic_nack(next(client.consume(queue))[0].delivery_tag, requeue=False)
        client.cancel()
        _, properties, body = next(client.consume(dead, auto_ack=True))
    (death,) = properties.headers["x-death"]
    assert (body, death["count"], death["routing-keys"]) == (b"body", 1, [queue])
    assert abs(death["time"].timestamp() - time.time()) < 600


@pytest.mark.parametrize("mode", ["client", "client-individual"])
def test_a_stomp_nack(broker: Broker, channel: Channel, queue: str, dead: str, mode: str) -> None:
    client = broker.connect_stomp()
    client.subscribe(f"/amq/queue/{queue}", ack=mode)
    channel.fill(queue, numbered(3), delivery_mode=PERSISTENT)
    client.nack(client.messages(3)[1], requeue=False)
    wanted = [b"0", b"1"] if mode == "client" else [b"1"]
    letters = [channel.take(dead) for _ in wanted]
    assert bodies_of(letters) == wanted
    assert history_of(letters[0]) == [(queue, 1)]


def test_stomp_nacks_in_one_write_keep_their_order(
    broker: Broker, channel: Channel, queue: str, dead: str
) -> None:
    client = broker.connect_stomp()
    client.subscribe(f"/amq/queue/{queue}", ack="client-individual")
    channel.fill(queue, numbered(3))
    names = [client.naming(message) for message in client.messages(3)]
    client.write(b"".join(client.encode("NACK", names[i], requeue=False) for i in (2, 0, 1)))
    assert [channel.take(dead).body for _ in range(3)] == [b"2", b"0", b"1"]


def test_a_stomp_nack_in_a_transaction(
    broker: Broker, channel: Channel, queue: str, dead: str
) -> None:
    client = broker.connect_stomp()
    client.subscribe(f"/amq/queue/{queue}", ack="client-individual")
    channel.fill(queue, numbered(2), delivery_mode=PERSISTENT)
    for message, ending in zip(client.messages(2), ["ABORT", "COMMIT"], strict=True):
        client.call("BEGIN", transaction=ending)
        client.post("NACK", client.naming(message), requeue=False, transaction=ending)
        client.call(ending, transaction=ending)
    client.subscribe(f"/amq/queue/{dead}")
    letter = client.message()
    assert letter.body == b"1"
    assert (letter["x-first-death-queue"], letter["x-last-death-reason"]) == (queue, "rejected")


@pytest.mark.stoatmq_only
def test_x_death_max_entries(start_stoatmq: Callable[..., StoatMQ]) -> None:
    channel = start_stoatmq(x_death_max_entries=3).connect().channel()
    for number in range(6):
        declare_before(channel, str(number + 1), str(number))
    channel.publish("", "0")
    for number in range(5):
        reject_next(channel, str(number))
    letter = channel.take("5")
    assert history_of(letter) == [("4", 1), ("3", 1), ("2", 1)]
    assert letter.properties["headers"]["x-first-death-queue"] == "0"


@pytest.mark.stoatmq_only
def test_a_history_goes_on_after_a_restart(
    stoatmq: StoatMQ, restart: Callable[[StoatMQ], None]
) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    declare_before(channel, "other", "one")
    declare_before(channel, "one", "other")
    channel.publish("", "one", delivery_mode=PERSISTENT)
    for queue, target in (("one", "other"), ("other", "one"), ("one", "other")):
        reject_next(channel, queue)
        channel.wait_for_ready(target, 1)
        channel.declare_queue(durable=True)
        stoatmq.drop_connections()
        restart(stoatmq)
        channel = stoatmq.connect().channel()
        assert channel.inspect(queue).message_count == 0
    letter = channel.take("other")
    assert history_of(letter) == [("one", 2), ("other", 1)]
    assert letter.properties["headers"]["x-first-death-queue"] == "one"


@pytest.mark.stoatmq_only
@pytest.mark.threads
@pytest.mark.parametrize(("count", "size"), [(3000, 4 * KIB), (30, 400 * KIB)])
def test_a_kill_leaves_each_message_in_one_place(stoatmq: StoatMQ, count: int, size: int) -> None:
    channel = stoatmq.connect().channel(confirm=True)
    declare_before(channel, channel.declare_queue("dead", durable=True), "queue")
    channel.fill("queue", (sized_body(n, size) for n in range(count)), delivery_mode=PERSISTENT)
    channel.wait_for_confirms()
    channel.consume("queue")
    channel.nack(channel.deliveries(count)[-1].delivery_tag, multiple=True)
    wait_until(lambda: channel.inspect("dead").message_count > count // 3, "some to have died")
    stoatmq.restart(kill=True)

    channel = stoatmq.connect().channel()
    wait_until(
        lambda: sum(channel.inspect(queue).message_count for queue in ("dead", "queue")) >= count,
        "the rejected ones to arrive",
    )
    found = []
    for queue in ("dead", "queue"):
        ready = channel.inspect(queue).message_count
        channel.consume(queue, no_ack=True)
        found += channel.deliveries(ready)
    assert len(found) == count
    for number, message in enumerate(found):
        check_body(message.body, number, size)


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("ending", ["NACK", "COMMIT"])
@pytest.mark.parametrize("size", [KIB, 20 * MIB])
def test_the_receipt_of_a_nack_outlives_a_kill(stoatmq: StoatMQ, size: int, ending: str) -> None:
    channel, client = stoatmq.connect().channel(), stoatmq.connect_stomp()
    declare_before(channel, channel.declare_queue("dead", durable=True), "queue")
    client.send("/amq/queue/queue", sized_body(0, size))
    client.subscribe("/amq/queue/queue", ack="client")
    if ending == "NACK":
        client.nack(client.message(), requeue=False)
    else:
        client.call("BEGIN", transaction="t")
        client.nack(client.message(), requeue=False, transaction="t")
        client.send("/queue/failures", b"it failed", transaction="t")
        client.call("COMMIT", transaction="t")
    stoatmq.restart(kill=True)
    channel = stoatmq.connect().channel()
    assert ending == "NACK" or channel.drain_bodies("failures") == [b"it failed"]
    assert channel.inspect("queue").message_count == 0
    check_body(channel.take("dead").body, 0, size)
    assert channel.try_get("dead") is None
