"""The command line of `./dev bench`."""

import argparse
import json
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tests.harness import activemq, rabbitmq
from tests.harness.paths import BUILD, RELEASE_BINARY

from . import chart, machine
from .plan import SOAK_S, Plan
from .results import ACTIVEMQ, RABBITMQ
from .runner import Runner
from .scenarios import (
    BACKLOG_MESSAGES,
    CONNECTIONS,
    FINISHED_MIB,
    FORWARD_MESSAGES,
    LARGE_MESSAGE_MIB,
    QUEUES,
    TRAFFIC,
)
from .studies import ALL_ROWS, DEFAULT_SCENARIOS


def positive(kind: type[float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not (value := kind(text)) > 0:
            raise ValueError(text)
        return value

    return positive_number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures StoatMQ, RabbitMQ, ActiveMQ and the machine's limits, and prints the "
        "ratios beside the targets. A missed target is not an error; a failed run is.",
    )

    def option(name: str, value: str, kind: Callable[[str], object], to: object, what: str) -> None:
        text = f"{what} (default %(default)s)"
        parser.add_argument(name, metavar=value, type=kind, default=to, help=text)

    names = ", ".join(ALL_ROWS)
    only_named = [name for name in ALL_ROWS if name not in DEFAULT_SCENARIOS]
    default = " but ".join(["default all", *only_named])
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{names} ({default})")
    parser.add_argument("--no-rabbitmq", action="store_true", help="leave out RabbitMQ")
    parser.add_argument("--no-activemq", action="store_true", help="leave out ActiveMQ")
    option("--runs", "N", positive(int), 3, "to take the median of")
    option("--duration", "SECONDS", positive(float), 3, "of one run")
    option("--jvm-warmup", "SECONDS", positive(float), 20, "of load before ActiveMQ is measured")
    option("--connections", "N", positive(int), CONNECTIONS, "to hold idle")
    option("--backlog", "N", positive(int), BACKLOG_MESSAGES, "messages in the backlog")
    option("--queues", "N", positive(int), QUEUES, "durable queues to hold idle")
    option("--large-message", "MIB", positive(int), LARGE_MESSAGE_MIB, "in the body for stalls")
    option("--finished", "MIB", positive(int), FINISHED_MIB, "of traffic around stuck messages")
    option("--forwarded", "N", positive(int), FORWARD_MESSAGES, "messages to forward to RabbitMQ")
    option("--soak", "SECONDS", positive(float), SOAK_S, "that soak lasts")
    option("--scale", "FACTOR", positive(float), 1, "for the sizes of the studies")
    option("--cores", "N", positive(int), 2, "for the broker and the load together")
    option("--binary", "FILE", Path, RELEASE_BINARY, "the broker and load tool")
    option("--directory", "DIRECTORY", Path, BUILD / "bench", "on the disk to measure")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write every sample here")
    parser.add_argument("--chart", metavar="FILE", type=Path, help="also draw the figures, as SVG")

    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.scenarios if name not in ALL_ROWS]:
        parser.error(f"there is no scenario {unknown[0]}; use {names}")
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist; run ./dev build")
    return arguments


def make_plan(arguments: argparse.Namespace) -> Plan:
    return Plan(
        scenarios=[name for name in ALL_ROWS if name in (arguments.scenarios or DEFAULT_SCENARIOS)],
        binary=arguments.binary.resolve(),
        directory=arguments.directory.resolve(),
        runs=arguments.runs,
        duration_s=arguments.duration,
        jvm_warmup_s=arguments.jvm_warmup,
        connections=arguments.connections,
        backlog=arguments.backlog,
        queues=arguments.queues,
        large_message_mib=arguments.large_message,
        finished_mib=arguments.finished,
        forwarded=arguments.forwarded,
        scale=arguments.scale,
        soak_s=arguments.soak,
    )


def find_peers(arguments: argparse.Namespace, plan: Plan) -> dict[str, str]:
    """The versions of those that take part. Exits if one is missing, before any time is spent."""
    versions = {}
    if not arguments.no_rabbitmq:
        try:
            rabbitmq.find_or_install()
            versions[RABBITMQ] = rabbitmq.VERSION
        except RuntimeError as error:
            sys.exit(f"{error}\nTo go without RabbitMQ, pass --no-rabbitmq.")
    has_stomp = any(TRAFFIC[name].is_stomp for name in plan.scenarios if name in TRAFFIC)
    if has_stomp and not arguments.no_activemq:
        try:
            versions[ACTIVEMQ] = activemq.find_version()
        except RuntimeError as error:
            sys.exit(f"{error}\nTo go without ActiveMQ, pass --no-activemq.")
    return versions


def describe(plan: Plan, peers: dict[str, str]) -> str:
    scale = f" The studies' sizes are scaled by {plan.scale:g}." if plan.scale != 1 else ""
    versions = "".join(f"; {peer} {version}" for peer, version in peers.items())
    return (
        f"{machine.describe(plan.directory)}{versions}.\n"
        f"Medians of {plan.runs} x {plan.duration_s:g} s; {plan.connections:,} idle connections; "
        f"a backlog of {plan.backlog:,} messages;\n{plan.queues:,} idle queues; "
        f"a large message of {plan.large_message_mib:,} MiB; "
        f"{plan.finished_mib:,} MiB of traffic around stuck messages; "
        f"{plan.forwarded:,} messages forwarded.{scale}"
    )


def main() -> int:
    arguments = parse_arguments()
    plan = make_plan(arguments)
    peers = find_peers(arguments, plan)
    plan.directory.mkdir(parents=True, exist_ok=True)
    machine.prepare(arguments.cores, plan.connections)
    # Unwind on SIGTERM too, so that no broker is left running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    runner, start_s = Runner(plan), time.monotonic()
    try:
        runner.measure_stoatmq()
        if ACTIVEMQ in peers:
            runner.measure_activemq()
        if RABBITMQ in peers:
            runner.measure_rabbitmq()
    except KeyboardInterrupt:
        runner.failures.append("Stopped early: interrupted")
    print(f"Took {time.monotonic() - start_s:.0f} s.\n", file=sys.stderr)

    conditions = describe(plan, peers)
    print(conditions, runner.results.table(), *runner.failures, sep="\n\n")
    if arguments.json:
        samples = runner.results.samples_by_title()
        everything = {"conditions": conditions, "samples": samples, "failures": runner.failures}
        arguments.json.write_text(json.dumps(everything, indent=2) + "\n")
    if arguments.chart:
        arguments.chart.write_text(chart.draw(runner.results))
    return 1 if runner.failures else 0


if __name__ == "__main__":
    sys.exit(main())
