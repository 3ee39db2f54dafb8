"""A queue that AMQP counts as empty may have messages, which rules out exit status 0."""

import re
from collections.abc import Iterator

import pytest

from tests.harness.admin_api import at
from tests.harness.bodies import numbered
from tests.harness.rabbitmq import RabbitMQ
from tests.migrate.scene import QUORUM, Scene, Terms, add_vhost
from tests.migrate.valve import Valve

COUNT_OF_JOBS = re.compile(rb"(?<=\0\x32\0\x0b\x04jobs).{4}", re.DOTALL)  # in queue.declare-ok
KINDS = pytest.mark.parametrize(
    "arguments", [QUORUM, QUORUM | {"x-single-active-consumer": True}], ids=["plain", "single"]
)


@pytest.fixture
def miscounting(scene: Scene) -> Iterator[Scene]:
    source = scene.there.server
    valve = Valve(source.port, 1 << 40)
    valve.alter = lambda data: COUNT_OF_JOBS.sub(bytes(4), data)
    scene.words += ["--from", f"amqp://{source.host}:{valve.port}"]
    yield scene
    valve.remove()


@KINDS
def test_a_quorum_queue_is_asked_itself(miscounting: Scene, arguments: Terms) -> None:
    miscounting.there.fill("jobs", numbered(5), arguments | {"x-delivery-limit": 0})
    assert miscounting.migrate()["moved"] == 5
    assert miscounting.here.bodies("jobs") == numbered(5)
    assert miscounting.there.count("jobs") == 0


@KINDS
def test_a_missing_queue_is_a_problem_only_with_messages(
    miscounting: Scene, arguments: Terms
) -> None:
    miscounting.there.fill("jobs", numbered(1), arguments)
    miscounting.there.fill("idle", [], arguments)
    add_vhost(miscounting.destination, miscounting.vhost)
    assert miscounting.migrate("--only", "messages", status=1)["problems"] == [
        f"queue 'jobs' in vhost '{miscounting.vhost}': 1 left: there is no such queue here"
    ]
    miscounting.there.wait_for_count("jobs", 1)


def test_a_leader_that_does_not_answer(scene: Scene) -> None:
    source = scene.there.server
    if not isinstance(source, RabbitMQ):
        pytest.skip("only RabbitMQ's queues have leaders of their own")
    scene.there.fill("jobs", numbered(5), QUORUM)
    leader = f"'{scene.vhost}_jobs'"
    source.run_tool("rabbitmqctl", "eval", f"sys:suspend({leader}).")
    try:
        report = scene.migrate("--timeout", "5", status=1)
    finally:
        source.run_tool("rabbitmqctl", "eval", f"sys:resume({leader}).")
    (problem,) = report["problems"]
    assert problem.startswith(f"queue 'jobs' in vhost '{scene.vhost}': some may be left: ")


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=["classic", "quorum"])
def test_what_is_held_without_a_consumer_is_left(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", numbered(5), arguments)
    path = at("queues", scene.vhost, "jobs")
    with scene.there.channel() as channel:
        channel.get("jobs")
        scene.there.api.wait_for_fields(path, messages_unacknowledged=1)
        report = scene.migrate("--timeout", "3", status=1)
    assert report["moved"] == 4
    assert "'jobs'" in report["problems"][0]
    scene.there.wait_for_count("jobs", 1)
    assert scene.migrate()["moved"] == 1


@pytest.mark.stoatmq_only
def test_delayed_messages_are_told_of(scene: Scene) -> None:
    scene.there.fill("jobs")
    with scene.there.channel() as channel:
        arguments = {"x-delayed-type": "direct"}
        channel.declare_exchange("x-delayed-message", "later", durable=True, arguments=arguments)
        channel.publish("", "jobs", b"x", headers={"x-delay": 600000})
    scene.migrate("--only", "definitions")
    report = scene.migrate("--only", "messages", "--timeout", "3", status=1)
    assert report["left"] == 1
    assert "the delayed exchange 'later'" in report["notes"][0]
