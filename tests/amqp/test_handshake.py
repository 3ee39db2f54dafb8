"""The protocol header, connection.start, logging in and choosing a virtual host."""

import pytest

from tests.harness import frames
from tests.harness.broker import Broker
from tests.harness.errors import connection_error
from tests.harness.fields import encode_entries

SAYS_WHY = pytest.mark.differs(reason="a refusal during the handshake says why")
CAPABILITIES = [
    "publisher_confirms",
    "exchange_exchange_bindings",
    "basic.nack",
    "consumer_cancel_notify",
    "connection.blocked",
    "authentication_failure_close",
    "per_consumer_qos",
]


def response_for(mechanism: str, user: str, password: str) -> bytes:
    if mechanism == "PLAIN":
        return f"\0{user}\0{password}".encode()
    return encode_entries({"LOGIN": user, "PASSWORD": password})


def test_start_offers_the_version_mechanisms_and_locale(broker: Broker) -> None:
    start = broker.dial().greet()
    assert (start.version_major, start.version_minor) == (0, 9)
    assert {"PLAIN", "AMQPLAIN"} <= set(start.mechanisms.split())
    assert start.locales == "en_US"


def test_start_names_the_product_and_its_capabilities(broker: Broker) -> None:
    properties = broker.dial().greet().server_properties
    assert properties["product"] == broker.product
    assert properties["version"]
    assert [name for name in CAPABILITIES if properties["capabilities"].get(name) is not True] == []


@pytest.mark.differs(reason="ANONYMOUS is offered only when an anonymous user is set")
def test_anonymous_is_neither_offered_nor_accepted(broker: Broker) -> None:
    assert "ANONYMOUS" not in broker.dial().greet().mechanisms
    with connection_error({403, 503}):
        broker.connect(mechanism="ANONYMOUS", response=b"")


def test_an_unknown_version_is_told_ours(broker: Broker) -> None:
    connection = broker.dial()
    connection.write(b"AMQP\x00\x00\x09\x02")
    assert connection.read_to_end() == frames.PROTOCOL_HEADER


def test_another_protocol_gets_the_sasl_header_of_amqp_1(broker: Broker) -> None:
    connection = broker.dial()
    connection.write(b"GET / HT")
    assert connection.read_to_end() == b"AMQP\x03\x01\x00\x00"


def test_the_protocol_header_may_come_in_pieces(broker: Broker) -> None:
    connection, bystander = broker.dial(), broker.connect().channel()
    for byte in frames.PROTOCOL_HEADER:
        connection.write(bytes([byte]))
        bystander.round_trip()
    connection.control.receive("connection.start")


@pytest.mark.parametrize("mechanism", ["PLAIN", "AMQPLAIN"])
def test_guest_logs_in(broker: Broker, mechanism: str) -> None:
    response = response_for(mechanism, "guest", "guest")
    broker.connect(mechanism=mechanism, response=response).channel().round_trip()


@pytest.mark.parametrize("mechanism", ["PLAIN", "AMQPLAIN"])
@pytest.mark.parametrize(
    ("user", "password"),
    [("guest", "wrong"), ("guest", "gues"), ("guest", "guest2"), ("nobody", "guest")],
)
def test_wrong_credentials(broker: Broker, mechanism: str, user: str, password: str) -> None:
    text = f"Login was refused using authentication mechanism {mechanism}"
    with connection_error(403, "none", text):
        broker.connect(mechanism=mechanism, response=response_for(mechanism, user, password))


@SAYS_WHY
def test_a_client_without_capabilities_is_told_of_a_wrong_password(broker: Broker) -> None:
    with connection_error(403, text="Login was refused"):
        broker.connect(response=b"\0guest\0wrong", client_properties={})


@SAYS_WHY
@pytest.mark.parametrize(
    ("mechanism", "response"),
    [
        ("PLAIN", b""),
        ("PLAIN", b"guest"),
        ("PLAIN", b"\0guest"),
        ("AMQPLAIN", b"\x05LOGINS\xff\xff"),
        ("AMQPLAIN", encode_entries({"LOGIN": "guest"})),
        ("AMQPLAIN", encode_entries({"LOGIN": 1, "PASSWORD": 2})),
        ("UNKNOWN", b"\0guest\0guest"),
    ],
)
def test_a_malformed_login(broker: Broker, mechanism: str, response: bytes) -> None:
    with connection_error({403, 502, 503}):
        broker.connect(mechanism=mechanism, response=response)


@SAYS_WHY
@pytest.mark.parametrize(
    "frame",
    [
        pytest.param(frames.method_frame(0, "connection.open", virtual_host="/"), id="open"),
        pytest.param(frames.method_frame(0, "connection.tune-ok", frame_max=8192), id="tune-ok"),
        pytest.param(frames.method_frame(1, "channel.open"), id="channel"),
    ],
)
def test_the_login_cannot_be_skipped(broker: Broker, frame: bytes) -> None:
    connection = broker.dial()
    connection.greet()
    connection.write(frame)
    with connection_error({503, 504, 505}):
        connection.read_method()


def test_an_unknown_vhost(broker: Broker) -> None:
    with connection_error(530, "connection.open", "vhost missing not found"):
        broker.connect(vhost="missing")


def test_close_is_answered_with_channels_still_open(broker: Broker) -> None:
    connection = broker.connect()
    connection.channel()
    connection.close()


def test_update_secret_is_answered(broker: Broker) -> None:
    broker.connect().control.call("connection.update-secret", new_secret="guest", reason="renewal")
