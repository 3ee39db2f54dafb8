"""Reads Prometheus's text format."""

import http.client
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from .stoatmq import StoatMQ
from .waiting import PATIENCE_S

_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\d+(?:\.\d+)?)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\["\\n])*)",?')


@dataclass
class Page:
    text: str

    def __post_init__(self) -> None:
        self.series: dict[str, list[tuple[dict[str, str], float]]] = {}
        for line in self.text.split("\n")[:-1]:
            if line.startswith("#"):
                continue
            sample = _SAMPLE.fullmatch(line)
            assert sample, line
            assert not _LABEL.sub("", sample[2] or ""), line
            labels = {name: _unescape(value) for name, value in _LABEL.findall(sample[2] or "")}
            self.series.setdefault(sample[1], []).append((labels, float(sample[3])))

    def value(self, name: str, /, **labels: str) -> float:
        """Of the one series that has just those labels."""
        (value,) = (value for own, value in self.series[name] if own == labels)
        return value

    def total(self, name: str) -> float:
        return sum(value for _, value in self.series[name])

    def by(self, name: str, label: str) -> dict[str, float]:
        return {own[label]: value for own, value in self.series.get(name, []) if label in own}


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)


def start_with_metrics(make: Callable[..., StoatMQ], **sections: Any) -> StoatMQ:
    """With STOMP and the admin port too."""
    server = make(stomp={"enable": True}, **sections)
    serve_metrics(server)
    server.start()
    return server


def serve_metrics(server: StoatMQ) -> None:
    server.configure(metrics={"prometheus_listen": f"{server.host}:{server.reserve_port()}"})


def metrics_port(server: StoatMQ) -> int:
    return int(server.settings["metrics"]["prometheus_listen"].rpartition(":")[2])


def request_metrics(server: StoatMQ, query: str = "") -> tuple[int, str]:
    address = (server.host, metrics_port(server))
    with closing(http.client.HTTPConnection(*address, timeout=PATIENCE_S)) as client:
        client.request("GET", "/metrics" + query)
        response = client.getresponse()
        return response.status, response.read().decode()


def scrape(server: StoatMQ, query: str = "") -> Page:
    status, text = request_metrics(server, query)
    assert status == 200, text
    return Page(text)
