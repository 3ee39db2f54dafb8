"""Limits that only a client gone wild reaches. Each is tried at its value and past it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.admin_api import Api, at, get_json
from tests.harness.bodies import KIB, MIB
from tests.harness.errors import channel_error, connection_error
from tests.harness.fields import encode_entries
from tests.harness.frames import method_frame
from tests.harness.stoatmq import StoatMQ
from tests.harness.waiting import wait_until

pytestmark = pytest.mark.stoatmq_only


@pytest.fixture
def stoatmq(start_stomp: Callable[..., StoatMQ]) -> StoatMQ:
    return start_stomp()


def test_consumers_on_a_connection(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    queue = channel.declare_queue()
    channel.connection.write(method_frame(1, "basic.consume", queue=queue, no_wait=True) * 65_535)
    assert channel.inspect(queue).consumer_count == 65_535
    with connection_error(530, "basic.consume", "maximum (65535) of consumers"):
        channel.consume(queue)
    assert stoatmq.connect().channel().inspect(queue).consumer_count == 0


def test_the_arguments_of_all_definitions(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    arguments = {"note": "x" * (64 * KIB - len(encode_entries({"note": ""})))}
    for number in range(64 * MIB // (64 * KIB)):
        channel.send("queue.declare", queue=f"q{number}", arguments=arguments, no_wait=True)
    channel.declare_queue("without arguments")
    with channel_error(406, "queue.declare", f"the limit of {64 * MIB} bytes for the arguments"):
        channel.declare_queue("surplus", arguments={"note": ""})

    channel = channel.connection.channel()
    channel.call("queue.delete", queue="q0")
    channel.declare_queue("surplus", arguments=arguments)


def test_different_selectors_on_a_queue(stoatmq: StoatMQ) -> None:
    client = stoatmq.connect_stomp()
    for number in range(1000):
        client.post("SUBSCRIBE", destination="/queue/q", id=number, selector=f"n = {number}")
    client.subscribe("/queue/q", selector="n = 0")
    client.send("/queue/q", b"last", n=999)
    assert client.message().body == b"last"
    with client.refused("precondition_failed", "1000 different selectors"):
        client.subscribe("/queue/q", selector="n = 1000")


def test_the_pattern_of_a_policy(stoatmq: StoatMQ) -> None:
    api, path = Api(stoatmq), at("policies", "/", "long")
    policy = {"pattern": "x" * 4 * KIB, "definition": {"max-length": 1}}
    assert api.status("PUT", path, policy) == 201
    reply = api.request("PUT", path, policy | {"pattern": "x" * (4 * KIB + 1)})
    assert reply.status == 400
    assert "4096 bytes" in reply.reason
    assert api.get(path)["pattern"] == policy["pattern"]


def test_a_client_that_reads_no_replies_is_not_read_from(stoatmq: StoatMQ) -> None:
    channel = stoatmq.connect().channel()
    queue = channel.declare_queue("q" * 255)
    count = 100_000  # 27 MB of replies, which the kernel's buffers can't hide
    requests = method_frame(1, "queue.declare", queue=queue, passive=True) * count
    with ThreadPoolExecutor() as threads:
        threads.submit(channel.connection.write, requests + channel.publish_frames("", queue, b""))
        wait_until(
            lambda: get_json(stoatmq, "/api/connections")[0]["send_pend"] > 7 * MIB,
            "the replies to pile up",
        )
        other = stoatmq.connect().channel()
        assert other.inspect(queue).message_count == 0
        assert len({channel.connection.read_frame() for _ in range(count)}) == 1
    other.wait_for_ready(queue, 1)
