"""Runs a library's own suite and a broker together, in a network namespace with only loopback.

The suites dial fixed ports, such as 5672 and 15672, which may be somebody else's outside. In the
namespace this module is the main program, and prints the outcomes as JSON.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.harness.bodies import MIB
from tests.harness.broker import Broker
from tests.harness.certificates import Authority
from tests.harness.installing import run_tool
from tests.harness.isolation import IN_NAMESPACE
from tests.harness.paths import REPOSITORY
from tests.harness.rabbitmq import RabbitMQ, find_or_install
from tests.harness.stoatmq import StoatMQ
from tests.interop import aio_pika_suite, go_suite
from tests.interop.outcome import Outcome, Outcomes

SUITES = {"amqp091-go": go_suite, "aio-pika": aio_pika_suite}
VHOSTS = ("/", *aio_pika_suite.WORKER_VHOSTS)


def run_suite(suite: str, product: str, binary: Path) -> Outcomes:
    SUITES[suite].install()
    find_or_install()
    command = [*IN_NAMESPACE, sys.executable, "-m", __name__, suite, product, binary]
    printed = json.loads(run_tool(command, cwd=REPOSITORY))
    return {name: Outcome(*fields) for name, fields in printed.items()}


def _make_broker(product: str, binary: Path, authority: Authority) -> tuple[Broker, int]:
    """Returns it and its TLS port. RabbitMQ's largest message is raised to match ours."""
    if product == RabbitMQ.product:
        rabbitmq = RabbitMQ({"max_message_size": 128 * MIB}, vhosts=VHOSTS)
        return rabbitmq, rabbitmq.serve_amqp_over_tls(authority)
    stoatmq = StoatMQ(binary, {"vhosts": [{"name": name} for name in VHOSTS]})
    return stoatmq, stoatmq.serve_amqp_over_tls(authority)


def _main(suite: str, product: str, binary: str) -> None:
    run_tool(["ip", "link", "set", "lo", "up"])
    with tempfile.TemporaryDirectory() as directory:
        broker, tls_port = _make_broker(product, Path(binary), Authority(Path(directory)))
        with broker:
            json.dump(SUITES[suite].run(broker, tls_port), sys.stdout)


if __name__ == "__main__":
    _main(*sys.argv[1:])
