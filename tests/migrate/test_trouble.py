"""Whatever goes wrong, each message is on one side or the other."""

import signal
import subprocess
from collections.abc import Callable

import pytest

from tests.harness.admin_api import at
from tests.harness.bodies import KIB, number_of, numbered, sized_body
from tests.harness.waiting import PATIENCE_S, wait_until
from tests.migrate.scene import QUORUM, STREAM, Scene, Terms, add_vhost

REPEATS_MAX = 1000
BACKLOG = [sized_body(number, KIB) for number in range(4000)]
MIDDLE_BYTES = 2200 * KIB
# The first message that is handed back is lost.
NO_SECOND_DELIVERY = QUORUM | {"x-delivery-limit": 0}


def set_policy_here(scene: Scene, **definition: object) -> None:
    terms = {key.replace("_", "-"): value for key, value in definition.items()}
    scene.here.api.put(at("policies", scene.vhost, "own"), {"pattern": "", "definition": terms})


def require_all_with_few_repeats(scene: Scene) -> None:
    numbers = [number_of(body) for body in scene.here.bodies("jobs")]
    assert list(dict.fromkeys(numbers)) == list(range(len(BACKLOG)))
    assert len(numbers) <= len(BACKLOG) + REPEATS_MAX


@pytest.mark.parametrize("overflow", ["drop-head", "reject-publish", "reject-publish-dlx"])
@pytest.mark.parametrize("limit", [{"max_length": 30}, {"max_length_bytes": 30 * KIB + 5}], ids=str)
def test_what_does_not_fit_stays(scene: Scene, overflow: str, limit: Terms) -> None:
    scene.there.fill("jobs", BACKLOG[:50])
    scene.migrate("--only", "definitions")
    set_policy_here(scene, overflow=overflow, **limit)
    report = scene.migrate(status=1)
    assert report["problems"] == [
        f"queue 'jobs' in vhost '{scene.vhost}': 20 left: here, the queue is at its length limit"
    ]
    assert scene.here.bodies("jobs") == BACKLOG[:30]
    scene.migrate()
    assert scene.here.bodies("jobs") == BACKLOG[30:50]


@pytest.mark.parametrize("limit", [{"max_length": 30}, {"max_length_bytes": 30 * KIB}], ids=str)
def test_a_full_queue_uses_up_no_deliveries(scene: Scene, limit: Terms) -> None:
    scene.there.fill("jobs", BACKLOG[:50], NO_SECOND_DELIVERY)
    scene.there.api.wait_for_fields(at("queues", scene.vhost, "jobs"), message_bytes_ready=50 * KIB)
    scene.migrate("--only", "definitions")
    set_policy_here(scene, **limit)
    scene.migrate(status=1)
    scene.migrate(status=1)
    assert scene.here.bodies("jobs") + scene.there.bodies("jobs") == BACKLOG[:50]


@pytest.mark.parametrize(
    ("own", "reason"),
    [
        (None, "there is no such queue here"),
        ({"durable": False}, "the queue here is not durable"),
        ({"arguments": {"x-message-ttl": 0}}, "they would expire sooner here, after 0 ms"),
        ({"arguments": {"x-expires": 60000}}, "the queue would expire sooner here, after 60000 ms"),
        ({"arguments": STREAM}, "it is a stream on only one side"),
    ],
)
def test_a_queue_here_that_would_lose_them_gets_none(
    scene: Scene, own: Terms | None, reason: str
) -> None:
    scene.there.fill("jobs", numbered(5))
    scene.there.fill("other", numbered(2))
    add_vhost(scene.destination, scene.vhost)
    scene.here.fill("other")
    if own:
        scene.here.fill("jobs", **own)
    for words in ["--dry-run"], []:
        report = scene.migrate("--only", "messages", *words, status=1)
        assert report["problems"] == [f"queue 'jobs' in vhost '{scene.vhost}': 5 left: {reason}"]
        assert (report["moved"], report["left"]) == (2, 5)
    assert scene.there.bodies("jobs") == numbered(5)


def test_the_same_time_to_live_on_both_sides_is_no_obstacle(scene: Scene) -> None:
    policy = {"pattern": "", "definition": {"message-ttl": 600000, "expires": 900000}}
    scene.there.api.put(at("policies", scene.vhost, "brief"), policy)
    scene.there.fill("classic", numbered(2))
    scene.there.fill("quorum", numbered(2), QUORUM)
    report = scene.migrate()
    assert report["moved"] == 4
    assert sum("after 900000 ms without use" in note for note in report["notes"]) == 2


def test_a_message_that_is_too_large_stays_with_those_behind_it(
    make_scene: Callable[..., Scene],
) -> None:
    scene = make_scene(amqp={"max_message_size": "2KiB"})
    bodies = [*BACKLOG[:4], sized_body(4, 3 * KIB), *BACKLOG[5:20]]
    scene.there.fill("jobs", bodies)
    (problem,) = scene.migrate(status=1)["problems"]
    assert problem.endswith(
        "16 left: the next has a body of 3072 bytes, and the limit here is 2048"
    )
    assert scene.here.bodies("jobs") == bodies[:4]
    assert scene.there.bodies("jobs") == bodies[4:]


def test_an_alarm_here_is_waited_for_and_takes_nothing(make_scene: Callable[..., Scene]) -> None:
    scene = make_scene(flow={"disk_free_limit_bytes": "1000TiB"})
    scene.there.fill("jobs", numbered(5), NO_SECOND_DELIVERY)
    scene.destination.wait_for_alarm("disk")
    report = scene.migrate("--timeout", "1", status=4)
    assert "the destination takes no messages: low on disk" in report["errors"]
    assert scene.there.bodies("jobs") == numbered(5)


@pytest.mark.parametrize("policy", ["block", "reject", "reject-dlx"])
def test_the_quota_here_drops_none(make_scene: Callable[..., Scene], policy: str) -> None:
    scene = make_scene(durable={"quota_bytes": "100KiB", "quota_policy": policy})
    scene.there.fill("dead")
    arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}
    scene.there.fill("jobs", BACKLOG[:150], arguments)
    report = scene.migrate("--timeout", "1", status=4)
    assert "quota" in report["errors"]
    assert scene.here.count("dead") == 0
    assert scene.here.bodies("jobs") + scene.there.bodies("jobs") == BACKLOG[:150]


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=["classic", "quorum"])
def test_a_consumer_at_the_source_keeps_what_it_holds(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", numbered(10), arguments)
    with scene.there.channel() as channel:
        channel.qos(3)
        channel.consume("jobs")
        channel.deliveries(3)
        (problem,) = scene.migrate(status=1)["problems"]
    assert "has consumers at the source" in problem
    scene.there.wait_for_count("jobs", 3)
    scene.migrate()
    assert scene.here.bodies("jobs") == numbered(7, 3) + numbered(3)


@pytest.mark.parametrize(
    ("arguments", "exclusive", "reason"),
    [({"x-single-active-consumer": True}, False, "another consumer"), ({}, True, "exclusive use")],
)
def test_a_consumer_that_keeps_others_out(
    scene: Scene, arguments: Terms, exclusive: bool, reason: str
) -> None:
    scene.there.fill("jobs", numbered(10), arguments)
    scene.there.fill("later", numbered(2))
    with scene.there.channel() as channel:
        channel.qos(1)
        channel.consume("jobs", exclusive=exclusive)
        channel.delivery()
        report = scene.migrate(status=1)
    assert (report["moved"], report["left"]) == (2, 9)
    assert reason in report["problems"][0]


@pytest.mark.parametrize("arguments", [{}, STREAM], ids=["classic", "stream"])
def test_it_ends_although_more_is_published(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", BACKLOG[:-1], arguments)
    scene.there.fill("jobs", BACKLOG[-1:], arguments)  # RabbitMQ's last chunk is read twice
    with scene.midway(MIDDLE_BYTES) as (process, valve):
        scene.there.fill("jobs", numbered(10), arguments)
        valve.open()
        output, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 1
    assert "10 left: they came later" in output
    assert output.endswith("done: 4000 messages moved, 10 left, 1 problems\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_repeats_nothing_and_uses_up_no_deliveries(scene: Scene, number: int) -> None:
    scene.there.fill("jobs", BACKLOG, NO_SECOND_DELIVERY)
    with scene.midway(MIDDLE_BYTES) as (process, valve):
        process.send_signal(number)
        valve.open()
        output, errors = process.communicate(timeout=PATIENCE_S)
    moved = scene.here.count("jobs")
    assert (process.returncode, errors.splitlines()[-1]) == (130, "stoatmq migrate: interrupted")
    assert f"stopped: {moved} messages moved" in output
    assert 0 < moved < len(BACKLOG)
    scene.migrate()
    assert scene.here.bodies("jobs") == BACKLOG


@pytest.mark.parametrize("arguments", [{}, QUORUM], ids=["classic", "quorum"])
def test_a_kill_loses_nothing(scene: Scene, arguments: Terms) -> None:
    scene.there.fill("jobs", BACKLOG, arguments)
    with scene.midway(MIDDLE_BYTES):
        pass
    scene.there.wait_for_count("jobs", len(BACKLOG) - scene.here.count("jobs"))
    scene.migrate()
    messages = scene.here.take_all("jobs")
    assert [it.body for it in messages] == BACKLOG
    assert not any("x-delivery-count" in it.properties.get("headers", {}) for it in messages)


def test_a_kill_between_the_commit_and_the_acknowledgement(scene: Scene) -> None:
    """These are so large that a round takes several requests."""
    scene.there.fill("jobs", (sized_body(number, 8 * KIB) for number in range(len(BACKLOG))))
    with scene.midway(1400 * 8 * KIB):
        wait_until(lambda: scene.here.count("jobs") > 1200, "a part of the round to be stored")
    scene.there.api.wait_for_fields(at("queues", scene.vhost, "jobs"), consumers=0)
    scene.migrate()
    assert scene.here.count("jobs") > len(BACKLOG)
    require_all_with_few_repeats(scene)


def test_a_kill_repeats_nothing_of_a_stream(scene: Scene) -> None:
    bodies = [sized_body(number, 8 * KIB) for number in range(2000)]
    for start in range(0, 2000, 100):  # RabbitMQ's last chunk is read twice, so keep it small
        scene.there.fill("log", bodies[start : start + 100], STREAM)
    with scene.midway(1400 * 8 * KIB):
        scene.destination.restart(kill=True)
    assert 0 < scene.here.count("log") < len(bodies)
    scene.migrate()
    assert [it.body for it in scene.here.read_stream("log")] == bodies


def test_the_destination_dies(scene: Scene) -> None:
    scene.there.fill("jobs", BACKLOG)
    with scene.midway(MIDDLE_BYTES) as (process, valve):
        scene.destination.kill()
        valve.open()
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 3
    assert "the destination: no broker is running" in errors
    scene.destination.start()
    scene.migrate()
    require_all_with_few_repeats(scene)


def test_the_source_dies(scene: Scene) -> None:
    scene.there.fill("jobs", BACKLOG, QUORUM)
    # RabbitMQ saves its list of quorum queues late, and a crash before that breaks a new one.
    scene.there.server.restart()
    scene.there.wait_for_count("jobs", len(BACKLOG))
    with scene.midway(MIDDLE_BYTES) as (process, valve):
        scene.there.server.kill()
        valve.open()
        _, errors = process.communicate(timeout=PATIENCE_S)
    scene.there.server.start()
    assert process.returncode == 3
    assert "stoatmq migrate: the source: " in errors
    rest = len(BACKLOG) - scene.here.count("jobs")
    wait_until(lambda: scene.there.count("jobs") >= rest, "the queue to be back")
    scene.migrate()
    assert list(dict.fromkeys(scene.here.bodies("jobs"))) == BACKLOG


@pytest.mark.stoatmq_only
@pytest.mark.parametrize("arguments", [{}, STREAM], ids=["classic", "stream"])
def test_a_slow_source_is_not_taken_for_an_empty_one(scene: Scene, arguments: Terms) -> None:
    source = scene.there.server
    scene.there.fill("jobs", BACKLOG[:1], arguments)
    source.restart()  # so that the message has to be read from disk
    tampering = ["--trace=pread64,preadv", "--inject=pread64,preadv:delay_enter=1500ms:when=1"]
    command = ["strace", "--follow-forks", "--output=/dev/null", f"--attach={source.pid}"]
    with subprocess.Popen([*command, *tampering], stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            if "attached" not in (words := tracer.stderr.readline()):
                pytest.skip(f"this system lets no tracer attach: {words}")
            assert scene.migrate()["moved"] == 1
        finally:
            tracer.kill()


def test_a_source_that_falls_silent(scene: Scene) -> None:
    scene.there.fill("jobs", BACKLOG)
    with scene.midway(MIDDLE_BYTES, "--timeout", "2") as (process, _):
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 3
    assert "the source: no answer in 2 s" in errors


@pytest.mark.parametrize("side", ["here", "there"])
def test_a_queue_is_deleted_meanwhile(scene: Scene, side: str) -> None:
    scene.there.fill("jobs", BACKLOG)
    with scene.midway(MIDDLE_BYTES) as (process, valve):
        moved = scene.here.count("jobs")
        getattr(scene, side).api.delete(at("queues", scene.vhost, "jobs"))
        valve.open()
        output, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 1, output
    if side == "here":
        assert "left: there is no such queue here" in output
        assert scene.there.bodies("jobs") == BACKLOG[moved:]
    else:
        assert "went away at the source" in output
