"""What arrives, for each kind of queue and message."""

from collections.abc import Callable
from pathlib import Path

import pytest

from tests.harness.admin_api import at
from tests.harness.bodies import KIB, MIB, numbered, sized_body
from tests.harness.waiting import wait_until
from tests.migrate.scene import QUORUM, STREAM, Scene, Side, Terms, api_url

KINDS = pytest.mark.parametrize("arguments", [{}, QUORUM], ids=["classic", "quorum"])


@KINDS
def test_a_backlog_moves_in_order_and_only_once(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", numbered(3000), arguments)
    report = scene.migrate()
    assert (report["moved"], report["left"], report["problems"]) == (3000, 0, [])
    assert report["queues"] == [
        {"vhost": scene.vhost, "name": "jobs", "moved": 3000, "left": 0, "reason": None}
    ]
    assert scene.there.count("jobs") == 0
    assert scene.migrate()["moved"] == 0
    scene.destination.restart(kill=True)
    assert scene.here.bodies("jobs") == numbered(3000)


def test_a_message_keeps_its_address_and_properties_and_is_not_routed_again(scene: Scene) -> None:
    properties = {
        "content_type": "text/plain",
        "content_encoding": "identity",
        "delivery_mode": 2,
        "priority": 3,
        "correlation_id": "c",
        "reply_to": "answers",
        "expiration": "600000",
        "message_id": "m",
        "timestamp": 1700000000,
        "type": "t",
        "user_id": "guest",
        "app_id": "a",
    }
    headers = {"CC": ["copy"], "nested": {"list": [1, "two", True]}}
    with scene.there.channel() as channel:
        channel.declare_exchange("direct", "orders", durable=True)
        for queue, key in ("first", "eu"), ("second", "copy"), ("third", "blind"):
            channel.bind(channel.declare_queue(queue, durable=True), "orders", key)
        channel.publish(
            "orders", "eu", b"\0\xff", headers=headers | {"BCC": ["blind"]}, **properties
        )
    assert scene.migrate()["moved"] == 3
    for queue in "first", "second", "third":
        (message,) = scene.here.take_all(queue)
        assert (message.exchange, message.routing_key, message.body) == ("orders", "eu", b"\0\xff")
        assert message.properties == properties | {"headers": headers}


def test_a_delay_does_not_start_again(scene: Scene, on_rabbitmq: bool) -> None:
    delay_ms = 3_600_000 if on_rabbitmq else 1500  # RabbitMQ ignores it without the plugin
    with scene.there.channel() as channel:
        channel.publish(
            "", channel.declare_queue("jobs", durable=True), headers={"x-delay": delay_ms}
        )
    scene.there.wait_for_count("jobs", 1)
    scene.migrate()
    (message,) = scene.here.take_all("jobs")
    assert message.properties["headers"] == {"x-delay": delay_ms}


def test_a_transient_message_is_on_disk_too(make_scene: Callable[..., Scene]) -> None:
    scene = make_scene(durable={"flush_mode": "interval_ms"})
    with scene.there.channel() as channel:
        channel.fill(channel.declare_queue("jobs", durable=True), [b"x", b""], delivery_mode=1)
    scene.migrate()
    scene.destination.restart(kill=True)
    messages = scene.here.take_all("jobs")
    assert [(it.body, it.properties["delivery_mode"]) for it in messages] == [(b"x", 1), (b"", 1)]


def test_priorities_keep_their_order(scene: Scene) -> None:
    with scene.there.channel() as channel:
        channel.declare_queue("jobs", durable=True, arguments={"x-max-priority": 5})
        for number in range(30):
            channel.publish("", "jobs", b"%d" % number, priority=number % 3)
    scene.migrate()
    order = sorted(range(30), key=lambda number: -(number % 3))
    assert scene.here.bodies("jobs") == [b"%d" % number for number in order]


def test_a_dead_letter_can_be_redriven_and_its_count_goes_on(scene: Scene) -> None:
    scene.there.fill("dead")
    scene.there.fill(
        "jobs", [b"x"], {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    )

    def reject(side: Side) -> None:
        with side.channel() as channel:
            channel.reject(channel.get("jobs").delivery_tag)
        side.wait_for_count("dead", 1)

    reject(scene.there)
    scene.migrate()
    assert (
        scene.here.api.post(at("queues", scene.vhost, "dead", "redrive"), {"all": True})["redriven"]
        == 1
    )
    reject(scene.here)
    (death,) = scene.here.take_all("dead")[0].properties["headers"]["x-death"]
    assert (death["queue"], death["reason"], death["count"]) == ("jobs", "rejected", 2)


def test_a_queue_that_deduplicates_drops_none(scene: Scene) -> None:
    with scene.there.channel() as channel:
        channel.fill(channel.declare_queue("jobs", durable=True), numbered(3), message_id="same")
    scene.migrate("--only", "definitions")
    policy = {"pattern": "jobs", "definition": {"message-deduplication": True}}
    scene.here.api.put(at("policies", scene.vhost, "once"), policy)
    scene.migrate("--only", "messages")
    assert scene.here.bodies("jobs") == numbered(3)


def test_an_auto_delete_queue_stays_and_an_exclusive_one_is_passed_over(scene: Scene) -> None:
    scene.there.fill("fleeting", numbered(1500), auto_delete=True, durable=False)
    with scene.there.channel() as channel:
        channel.fill(channel.declare_queue("own", exclusive=True), [b"mine"])
        channel.wait_for_confirms()
        scene.there.api.wait_for(at("vhosts", scene.vhost, "connections"), len)
        notes = "\n".join(scene.migrate()["notes"])
        assert channel.inspect("own").message_count == 1
        assert channel.inspect("fleeting").message_count == 0
    assert "which stay with their connections: 1" in notes
    assert "clients that are still connected to the source" in notes
    assert "is not durable" in notes
    assert scene.here.bodies("fleeting") == numbered(1500)


@KINDS
def test_a_single_active_consumer_queue(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", numbered(1200), arguments | {"x-single-active-consumer": True})
    scene.migrate()
    assert scene.here.bodies("jobs") == numbered(1200)


def test_a_stream_is_copied_from_where_the_last_run_ended(scene: Scene) -> None:
    scene.there.fill("log", numbered(5000), STREAM)
    assert scene.migrate("--dry-run")["moved"] == 5000
    report = scene.migrate()
    assert report["moved"] == 5000
    assert any("streams.max_age applies" in note for note in report["notes"])
    scene.destination.restart(kill=True)
    assert scene.migrate()["moved"] == 0
    scene.there.fill("log", numbered(7, 5000), STREAM)
    assert scene.migrate("--dry-run")["moved"] == 7
    assert scene.migrate()["moved"] == 7
    messages = scene.here.read_stream("log")
    assert [it.body for it in messages] == numbered(5007)
    assert [it.properties["headers"]["x-stream-offset"] for it in messages] == list(range(5007))


def test_a_stream_that_was_made_anew(scene: Scene) -> None:
    scene.there.fill("log", numbered(9), STREAM)
    scene.migrate()
    scene.there.api.delete(at("queues", scene.vhost, "log"))
    scene.there.fill("log", numbered(2), STREAM)
    assert "has been made anew" in scene.migrate(status=1)["problems"][0]
    scene.here.api.delete(at("queues", scene.vhost, "log"))
    scene.migrate()
    assert [it.body for it in scene.here.read_stream("log")] == numbered(2)


def test_empty_queues_and_streams(scene: Scene) -> None:
    scene.there.fill("jobs")
    scene.there.fill("log", [], STREAM)
    assert scene.migrate()["queues"] == []
    assert scene.here.count("jobs") == scene.here.count("log") == 0


def test_a_body_that_is_too_large_for_the_url_passes_the_local_socket(scene: Scene) -> None:
    bodies = [sized_body(n, size) for n, size in enumerate([300 * KIB, 3 * MIB, 33 * MIB, 99])]
    scene.there.fill("jobs", bodies)
    local, scene.command = scene.command, scene.command.at("--url", api_url(scene.destination, ""))
    report = scene.migrate(status=1)
    assert f"2 left: the next has a body of {33 * MIB} bytes" in report["problems"][0]
    scene.command = local
    scene.migrate()
    assert scene.here.bodies("jobs") == bodies


@pytest.mark.measures_memory
def test_memory_does_not_grow_with_the_backlog(scene: Scene) -> None:
    scene.there.fill("jobs", (sized_body(n, 99 if n < 100 else 256 * KIB) for n in range(600)))
    with scene.midway(100 * MIB) as (process, valve):
        with Path(f"/proc/{process.pid}/status").open() as status:
            (peak_kib,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        valve.open()
        assert process.wait() == 0
    assert peak_kib * KIB < 40 * MIB
    wait_until(lambda: scene.here.count("jobs") == 600, "all messages")
