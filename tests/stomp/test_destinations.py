"""What each form of destination means, and which are invalid."""

import pytest

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel
from tests.harness.stomp_client import StompClient
from tests.stomp.steps import END, StartStomp, drain_bodies

ours = pytest.mark.differs(reason="RabbitMQ's grammar is smaller")


def test_a_queue_is_durable_and_made_at_first_use(
    client: StompClient, channel: Channel, name: str
) -> None:
    client.send(f"/queue/{name}-sent")
    client.subscribe(f"/queue/{name}-subscribed")
    for queue in (f"{name}-sent", f"{name}-subscribed"):
        assert channel.has_queue(queue)
        channel.declare_queue(queue, durable=True)


def test_a_subscriber_can_ask_for_a_queue_that_does_not_last(
    client: StompClient, channel: Channel, queue: str, name: str
) -> None:
    subscription = client.subscribe(queue, durable=False, auto_delete=True)
    assert channel.has_queue(name)
    client.call("UNSUBSCRIBE", id=subscription)
    channel.wait_for_deletion(name)


def test_each_message_of_a_queue_goes_to_one_consumer(broker: Broker, queue: str) -> None:
    consumers = [broker.connect_stomp() for _ in range(2)]
    for consumer in consumers:
        consumer.subscribe(queue, ack="client", prefetch_count=5)
    broker.connect_stomp().fill(queue, numbered(10))
    assert sorted(body for consumer in consumers for body in consumer.bodies(5)) == numbered(10)


@ours
@pytest.mark.parametrize(
    ("prefix", "alias"),
    [
        ("/queue/", "/queues/"),
        ("/topic/", "/events/"),
        ("/store/", "/topic-store/"),
        ("/store/", "/events-store/"),
    ],
)
def test_an_alias_is_the_same_place(client: StompClient, prefix: str, alias: str) -> None:
    for sent, subscribed in [(prefix, alias), (alias, prefix)]:
        subscription = client.subscribe(f"{subscribed}a")
        client.send(f"{sent}a", sent.encode())
        message = client.message()
        assert (message["destination"], message.body) == (f"{subscribed}a", sent.encode())
        client.call("UNSUBSCRIBE", id=subscription)


@ours
@pytest.mark.parametrize(
    ("destination", "queue_name"),
    [
        ("/queue/keycloak/master/events", "keycloak.master.events"),
        ("/queue/a%2Fb/c", "a/b.c"),
        ("/queue/größe", "größe"),
        ("/queue/a*b.c#.>d", "a*b.c#.>d"),
        ("/store/a/b", "store.a.b"),
        ("/command/a/b", "command.a.b"),
        ("/commands/a", "command.a"),
        ("/query/a/b", "query.a.b"),
        ("/queries/a", "query.a"),
    ],
)
def test_the_queue_behind_a_destination(
    client: StompClient, channel: Channel, destination: str, queue_name: str
) -> None:
    client.subscribe(destination)
    channel.publish("", queue_name, b"body")
    message = client.message()
    assert (message["destination"], message.body) == (destination, b"body")


def test_an_escaped_slash_is_a_slash(client: StompClient, channel: Channel, name: str) -> None:
    client.send(f"/queue/{name}%2Fa", b"body")
    assert channel.drain_bodies(f"{name}/a") == [b"body"]


@ours
@pytest.mark.parametrize("prefix", ["/queue/", "/topic/", "/store/"])
def test_a_name_may_be_too_long_for_amqp(client: StompClient, prefix: str) -> None:
    stem = prefix + "n" * 400
    client.subscribe(stem + "a")
    client.send(stem + "b", b"for another")
    client.send(stem + "a", b"body")
    message = client.message()
    assert (message["destination"], message.body) == (stem + "a", b"body")


@ours
def test_amqp_sees_a_long_routing_key_cut_short(client: StompClient, channel: Channel) -> None:
    queue = channel.bound_queue("amq.topic", "#")
    for size in (255, 256):
        client.send("/topic/" + "k" * size)
    fitting, long = channel.drain(queue)
    assert fitting.routing_key == long.routing_key == "k" * 255
    assert "x-routing-key" not in fitting.properties.get("headers", {})
    assert long.properties["headers"]["x-routing-key"] == "k" * 256


@ours
def test_a_routing_key_is_not_cut_inside_a_character(client: StompClient, channel: Channel) -> None:
    queue = channel.bound_queue("amq.topic", "#")
    client.send("/topic/" + "é" * 200)
    assert channel.get(queue).routing_key == "é" * 127


@pytest.mark.parametrize("command", ["SEND", "SUBSCRIBE"])
@pytest.mark.parametrize("destination", ["/nowhere/a", "/queue/", "/topic/", "/queue", "/"])
def test_a_destination_that_names_nothing(
    client: StompClient, on_rabbitmq: bool, command: str, destination: str
) -> None:
    if on_rabbitmq and destination == "/topic/":
        pytest.skip("differs: RabbitMQ takes it for an empty routing key")
    with client.refused(None if on_rabbitmq else "invalid destination"):
        client.post(command, destination=destination, id="1")


@ours
def test_invalid_destinations(broker: Broker) -> None:
    prefixes = ["/queue/", "/store/", "/command/", "/query/", "/reply/"]
    anywhere = [prefix + name for prefix in prefixes for name in ("", "*", "a.#", "a/>", "*/a")]
    cases = [(command, where) for command in ("SEND", "SUBSCRIBE") for where in [*anywhere, ""]]
    cases += [("SEND", where) for where in ("/topic/*", "/topic/a.#", "/events/a/>", "a.*")]
    cases += [("SUBSCRIBE", "/reply-queue/a"), ("SEND", "/QUEUE/a"), ("SEND", "/exchange/")]
    for command, destination in cases:
        print(command, destination)
        client = broker.connect_stomp()
        with client.refused("invalid destination"):
            client.post(command, destination=destination, id="1", reply_to="/temp-queue/a")


@pytest.mark.parametrize(
    ("pattern", "matching"),
    [
        ("a.b", ["a.b"]),
        ("a.*", ["a.b", "a.c"]),
        ("*.b", ["a.b", "b.b"]),
        ("a.#", ["a", "a.b", "a.c", "a.b.c"]),
        ("#.c", ["a.c", "a.b.c"]),
        ("a.#.c", ["a.c", "a.b.c"]),
        ("a*", []),
        pytest.param("a.>", ["a.b", "a.c", "a.b.c"], marks=ours),
        pytest.param("*.b.>", ["a.b.c"], marks=ours),
    ],
)
def test_wildcards(client: StompClient, topic: str, pattern: str, matching: list[str]) -> None:
    client.subscribe(f"{topic}.{pattern}")
    client.subscribe(f"{topic}-end")
    for key in ("a", "ab", "a.b", "a.c", "b.b", "a.b.c"):
        client.send(f"{topic}.{key}", key.encode())
    messages = client.messages(len(matching))
    assert [m["destination"] for m in messages] == [f"{topic}.{key}" for key in matching]
    client.send(f"{topic}-end", END)
    assert client.message().body == END


@ours
@pytest.mark.parametrize(
    ("subscribed", "sent", "seen"),
    [
        ("/topic/a/*", "/topic/a.b", "/topic/a/b"),
        ("/topic/a.*", "/events/a/b", "/topic/a.b"),
        ("/events/a/>", "/topic/a.b.c", "/events/a/b/c"),
        ("/topic/a/*", "/topic/a/b%2Fc", "/topic/a/b%2Fc"),
        ("/topic/>", "/topic/a/b", "/topic/a.b"),
        ("/topic/a/b", "/topic/a.b", "/topic/a/b"),
        ("a.*", "/topic/a.b", "a.b"),
    ],
)
def test_a_message_names_its_destination_as_the_subscriber_would(
    client: StompClient, subscribed: str, sent: str, seen: str
) -> None:
    client.subscribe(subscribed)
    client.send(sent)
    assert client.message()["destination"] == seen


def test_sending_to_an_exchange(client: StompClient, channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout")
    queue = channel.bound_queue(exchange)
    for key in ("", "/a.*", "/a%2Fb"):
        client.send(f"/exchange/{exchange}{key}")
    assert [message.routing_key for message in channel.drain(queue)] == ["", "a.*", "a/b"]


def test_subscribing_to_an_exchange(client: StompClient, channel: Channel) -> None:
    exchange = channel.declare_exchange("topic")
    client.subscribe(f"/exchange/{exchange}/a.*")
    channel.publish(exchange, "b.b")
    channel.publish(exchange, "a.b")
    assert client.message()["destination"] == f"/exchange/{exchange}/a.b"


def test_an_existing_queue(client: StompClient, channel: Channel, name: str) -> None:
    channel.bind(channel.declare_queue(name), "amq.direct", name)
    channel.bind(name, "amq.topic", name)
    client.subscribe(f"/amq/queue/{name}")
    client.send(f"/amq/queue/{name}")
    channel.publish("amq.direct", name)
    channel.publish("amq.topic", name)
    assert [message["destination"] for message in client.messages(3)] == [
        f"/queue/{name}",
        f"/exchange/amq.direct/{name}",
        f"/topic/{name}",
    ]


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("SEND", "/exchange/"),
        ("SUBSCRIBE", "/exchange/"),
        ("SUBSCRIBE", "/amq/queue/"),
        pytest.param("SEND", "/amq/queue/", marks=pytest.mark.differs(reason="RabbitMQ drops it")),
    ],
)
def test_a_missing_entity_is_an_error(
    client: StompClient, channel: Channel, name: str, command: str, prefix: str
) -> None:
    with client.refused(cause=name):
        client.post(command, destination=prefix + name, id="1", receipt="1")
    assert not channel.has_queue(name)


@pytest.mark.parametrize("prefix", ["/queue/", "/amq/queue/"])
def test_an_exclusive_queue_stays_private(
    client: StompClient, channel: Channel, name: str, prefix: str
) -> None:
    channel.declare_queue(name, exclusive=True)
    with client.refused(cause="exclusive"):
        client.subscribe(prefix + name)


def test_an_internal_exchange_takes_no_send(client: StompClient, channel: Channel) -> None:
    exchange = channel.declare_exchange("fanout", internal=True)
    with client.refused(cause="internal"):
        client.send(f"/exchange/{exchange}")


def test_a_reserved_name_makes_no_queue(client: StompClient, name: str) -> None:
    with client.refused(cause="amq."):
        client.subscribe(f"/queue/amq.{name}")


@pytest.mark.stoatmq_only
@pytest.mark.parametrize(
    ("setting", "prefix"),
    [(None, "/topic/"), ("events", "/topic/"), ("queues", "/queue/"), ("store", "/store/")],
)
def test_default_pattern(start_stomp: StartStomp, setting: str | None, prefix: str) -> None:
    server = start_stomp(default_pattern=setting) if setting else start_stomp()
    client = server.connect_stomp()
    client.subscribe("a/b")
    client.send(f"{prefix}a.b")
    assert client.message()["destination"] == "a/b"
    client.subscribe(f"{prefix}c.d")
    client.send("c/d")
    assert client.message()["destination"] == f"{prefix}c.d"


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("command", ["SEND", "SUBSCRIBE"])
def test_a_default_pattern_of_none(start_stomp: StartStomp, command: str) -> None:
    server = start_stomp(default_pattern="none")
    client = server.connect_stomp()
    client.send("/queue/a", b"body")
    with client.refused("invalid destination"):
        client.post(command, destination="a", id="1")
    assert drain_bodies(server, "/queue/a") == [b"body"]
