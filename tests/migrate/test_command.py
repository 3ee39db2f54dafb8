"""Definitions, the dry run, URLs and logins."""

import struct
from pathlib import Path
from typing import Any

import pytest

from tests.conftest import SMALL_SEGMENTS
from tests.harness.admin_api import Api, at
from tests.harness.bodies import MIB, numbered
from tests.harness.certificates import Authority
from tests.harness.channel import unique_name
from tests.harness.rabbitmq import MANAGEMENT_PLUGIN, RabbitMQ
from tests.harness.stoatmq import StoatMQ
from tests.migrate.scene import EVERYTHING, Scene, Side, add_vhost, api_url
from tests.migrate.valve import Valve


def add_user(scene: Scene, password: str, tags: str = "") -> str:
    name = unique_name("user")
    scene.there.api.put(at("users", name), {"password": password, "tags": tags})
    scene.there.api.put(at("permissions", scene.vhost, name), EVERYTHING)
    return name


def test_definitions_come_over_and_passwords_still_work(scene: Scene) -> None:
    user = add_user(scene, "s3cret")
    stranger = unique_name("stranger")
    scene.there.api.put(at("users", stranger), {"password": "x", "tags": ""})
    policy = {"pattern": "^jobs", "definition": {"max-length": 7}}
    scene.there.api.put(at("policies", scene.vhost, "capped"), policy)
    with scene.there.channel() as channel:
        channel.declare_exchange("topic", "orders", durable=True)
        channel.declare_queue("jobs", durable=True)
        for number in range(600):
            channel.bind("jobs", "orders", f"key.{number}")
        channel.publish("", "jobs", b"stays")
    report = scene.migrate("--only", "definitions")
    counts = {"users": 2, "permissions": 2, "bindings": 600}
    assert report["definitions"] == counts | dict.fromkeys(
        ["vhosts", "policies", "exchanges", "queues"], 1
    )
    assert scene.there.count("jobs") == 1
    assert scene.here.api.status("GET", at("users", stranger)) == 404
    assert scene.here.api.get(at("queues", scene.vhost, "jobs"))["policy"] == "capped"
    channel = scene.destination.connect(
        vhost=scene.vhost, response=f"\0{user}\0s3cret".encode()
    ).channel()
    channel.publish("orders", "key.599", b"routed")
    assert channel.drain_bodies("jobs") == [b"routed"]


def test_all_virtual_hosts_by_default_and_one_that_is_closed(scene: Scene) -> None:
    names = [unique_name("a/b c"), unique_name("closed")]
    for name in names:
        add_vhost(scene.there.server, name)
        Side(scene.there.server, name).fill("jobs", numbered(3))
    scene.there.api.delete(at("permissions", names[1], "guest"))
    scene.there.fill("jobs", numbered(2))
    scene.words = scene.words[:3]
    report = scene.migrate(status=1)
    for name in names:
        scene.there.api.delete(at("vhosts", name))
    (problem,) = report["problems"]
    assert problem.startswith(f"the messages of vhost '{names[1]}' are left: ")
    assert Side(scene.destination, names[0]).bodies("jobs") == numbered(3)
    assert scene.here.bodies("jobs") == numbered(2)


def test_a_dry_run_changes_nothing(scene: Scene) -> None:
    scene.there.fill("jobs\x1b[2J", numbered(5))
    before = scene.here.api.get("/api/definitions")
    lines = scene.command(*scene.words, "--dry-run").splitlines()
    assert lines[0].startswith(f"from {scene.there.server.product} ")
    assert "definitions: users 1, vhosts 1, permissions 1, queues 1" in lines
    assert f"queue 'jobs\\x1b[2J' in vhost '{scene.vhost}': would have moved 5" in lines
    assert lines[-1] == "dry run, nothing is changed: 5 messages to move, 0 left, 0 problems"
    assert scene.here.api.get("/api/definitions") == before
    assert not any(it.redelivered for it in scene.there.take_all("jobs\x1b[2J"))


def test_what_is_not_honoured_is_foreseen_and_costs_no_message(
    scene: Scene, on_rabbitmq: bool
) -> None:
    with scene.there.channel() as channel:
        generated = channel.declare_queue("", durable=True)
        channel.fill(generated, numbered(2))
    expected = ["2 left: there is no such queue here"]
    if on_rabbitmq:
        expected.append(f"queue '{generated}' in vhost '{scene.vhost}' is left out")
        user = add_user(scene, "x")
        old = {"password_hash": "A" * 27 + "=", "hashing_algorithm": "rabbit_password_hashing_md5"}
        scene.there.api.put(at("users", user), old | {"tags": ""})
        with scene.there.channel() as channel:
            channel.declare_exchange("x-local-random", "dice", durable=True)
        expected += [f"user '{user}' is applied in part", "unknown exchange type 'x-local-random'"]
    scene.there.fill("jobs", numbered(3))
    for words in ["--dry-run"], []:
        problems = "\n".join(scene.migrate(*words, status=1)["problems"])
        assert [text for text in expected if text not in problems] == []
    if on_rabbitmq:
        scene.there.api.delete(at("users", user))
    assert scene.there.bodies(generated) == numbered(2)
    assert scene.here.bodies("jobs") == numbered(3)


def test_one_malformed_definition_does_not_hold_up_the_others(scene: Scene) -> None:
    for name in "abcde":
        scene.there.fill(name, [b"x"])
    scene.there.fill("odd", [b"x"], {f"note{n}": "\x01" * 1000 for n in range(12)})
    report = scene.migrate(status=1)
    assert report["problems"][0].startswith(f"'odd' in vhost '{scene.vhost}' is left out: ")
    assert (report["moved"], report["left"]) == (5, 1)


def test_the_login_here_survives_a_namesake(scene: Scene, tmp_path: Path) -> None:
    user = add_user(scene, "theirs")
    scene.here.api.put(at("users", user), {"password": "ours", "tags": "administrator"})
    scene.there.fill("jobs", numbered(3))
    (tmp_path / "password").write_text("ours\n")
    login = ["--user", user, "--password-file", tmp_path / "password"]
    scene.command = scene.command.at("--url", api_url(scene.destination, ""), *login)
    assert f"user '{user}' keeps the password" in scene.migrate()["notes"][0]
    assert (
        Api(scene.destination, user, "ours").get(at("queues", scene.vhost, "jobs"))["messages"] == 3
    )


def test_ways_to_give_the_password(scene: Scene, tmp_path: Path) -> None:
    user = add_user(scene, "p@ss/w:rd", "administrator")
    source = scene.there.server
    (tmp_path / "password").write_text("p@ss/w:rd\n")

    def run(login: str, *words: str, **options: Any) -> tuple[int, str]:
        url = api_url(source, login) + "/#/queues"
        result = scene.command.run("migrate", "--from", url, "-p", scene.vhost, *words, **options)
        assert "w:rd" not in result.stdout + result.stderr
        return result.returncode, result.stderr

    assert run(f"{user}:p%40ss%2Fw:rd@") == (0, "")
    assert run(f"{user}@", "--from-password-file", str(tmp_path / "password")) == (0, "")
    assert run(f"{user}@", environment={"STOATMQ_FROM_PASSWORD": "p@ss/w:rd"}) == (0, "")
    assert run(f"{user}:p@ss/w:rd@")[0] == 2
    assert "--from-password-file or STOATMQ_FROM_PASSWORD" in run(f"{user}@")[1]
    refusal = "stoatmq migrate: the source refused the login, or the user is no administrator\n"
    assert run(f"{user}:w:rd@") == (4, refusal)


def test_an_amqp_url_alone_finds_the_api_and_names_the_virtual_host(scene: Scene) -> None:
    source = scene.there.server
    scene.there.fill("jobs", numbered(3))
    for port in range(11000, 12000):  # below those that the kernel hands out
        try:
            valves = [Valve(source.port, 1 << 40, port)]
            valves.append(Valve(source.http_port, 1 << 40, port + 10000))
            break
        except OSError:
            continue
    scene.words = ["migrate", "--from", f"amqp://{source.host}:{port}/{scene.vhost}"]
    report = scene.migrate()
    for valve in valves:
        valve.remove()
    assert (report["moved"], report["definitions"]["vhosts"]) == (3, 1)


def test_tls(scene: Scene, binary: Path, authority: Authority, on_rabbitmq: bool) -> None:
    if on_rabbitmq:
        source = RabbitMQ(plugins=[MANAGEMENT_PLUGIN])
        port = source.reserve_port()
        files = {"certfile": authority.server.cert, "keyfile": authority.server.key}
        terms = {"ip": source.host, "port": port, "cacertfile": authority.cert, **files}
        source.settings |= {f"management.ssl.{key}": value for key, value in terms.items()}
    else:
        source = StoatMQ(
            binary,
            SMALL_SEGMENTS | {"stomp": {"enable": True}, "admin": authority.listener_settings()},
        )
        port = source.http_port
    source.serve_amqp_over_tls(authority)
    with source:
        Side(source, "/").fill("jobs", numbered(2000))
        scene.words = ["migrate", "--from", f"https://localhost:{port}"]
        assert "certificate" in scene.migrate(status=3)["errors"]
        assert scene.migrate("--from-ca", str(authority.cert))["moved"] == 2000
    assert Side(scene.destination, "/").bodies("jobs") == numbered(2000)


def test_the_two_urls_must_be_of_one_broker(scene: Scene, on_rabbitmq: bool) -> None:
    if not on_rabbitmq:
        pytest.skip("only RabbitMQ tells its name over AMQP")
    add_vhost(scene.destination, scene.vhost)
    amqp = scene.there.server.url.rpartition("/")[0]
    scene.words[2] = api_url(scene.destination)
    assert "give both URLs" in scene.migrate("--from", amqp, status=4)["errors"]


@pytest.mark.stoatmq_only
def test_a_broker_is_not_moved_into_itself(scene: Scene) -> None:
    scene.there.fill("jobs", numbered(3))
    scene.command = scene.command.at("--url", api_url(scene.there.server, ""))
    assert "are the same broker" in scene.migrate(status=4)["errors"]
    assert scene.there.bodies("jobs") == numbered(3)


def test_nothing_is_changed_if_the_source_cannot_be_used(scene: Scene) -> None:
    before = scene.here.api.get("/api/definitions")
    source = scene.there.server
    closed = f"amqp://{source.host}:{source.reserve_port()}"
    assert "cannot connect" in scene.migrate("--from", closed, status=3)["errors"]
    wrong = f"amqp://guest:wrong@{source.host}:{source.port}"
    assert "ACCESS_REFUSED" in scene.migrate("--from", wrong, status=4)["errors"]
    assert "no virtual host 'nowhere'" in scene.migrate("-p", "nowhere", status=5)["errors"]
    assert scene.here.api.get("/api/definitions") == before


@pytest.mark.stoatmq_only
def test_bad_options(scene: Scene) -> None:
    url = api_url(scene.there.server, "guest:s3cret@")
    amqp = scene.there.server.url.rpartition("/")[0]
    for words, text in [
        ([], "--from is missing"),
        ([url], "put --from before the URL"),
        (["--from", url.replace("http", "ftp")], "must start with http://"),
        (["--from", url, "--from", url], "at most one"),
        (["--from", url, "--only", "users"], "use definitions or messages"),
        (["--from", url, "--stuck"], "--stuck is not for migrate"),
        (["--from", url, "--from-ca", "ca.pem"], "needs a URL with https or amqps"),
        (["--from", url, "--from-password-file", "file"], "not both"),
        (["--from", url, "--from", f"{amqp}/a", "-p", "b"], "not both"),
        (["--from", url, "--from", f"{amqp}/a?heartbeat=5"], "can't have a query"),
    ]:
        error = scene.command("migrate", *words, status=2)
        assert text in error
        assert "s3cret" not in error


@pytest.mark.stoatmq_only
def test_the_route_for_arrivals_checks_what_it_is_given(scene: Scene) -> None:
    scene.there.fill("jobs")
    api, path = scene.there.api, at("queues", scene.vhost, "jobs", "arrivals")

    def parcel(place: int = 0, properties: bytes = b"\0\0") -> bytes:
        return struct.pack(">QBBI", place, 0, 0, len(properties)) + properties + b"\0\0\0\1x"

    for body in parcel()[:-1], parcel() * 1001:
        assert "whole messages" in api.request("POST", path, body).reason
    answer = api.post(path, parcel() + parcel(properties=b"\x80\0") + parcel())
    assert (answer["taken"], answer["reason"]) == (1, "properties don't match their flags")
    for properties, reason in [
        (b"\x01\0\4soon", "expiration"),
        (b"\x01\0\2-1", "expiration"),
        (b"\x20\0\0\0\0\5\2CCt\1", "CC"),
        (bytes(MIB + 1), "the limit is 1048576"),
    ]:
        answer = api.post(path, parcel(properties=properties))
        assert answer["taken"] == 0
        assert reason in answer["reason"]
    for _ in range(2):
        assert api.post(path + "?source=a", parcel(4) + parcel(5))["place"] == 5
    assert scene.there.count("jobs") == 3
    manager = Api(scene.there.server, add_user(scene, "x", "management"), "x")
    assert manager.status("POST", path, parcel()) == 401
