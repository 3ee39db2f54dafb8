"""How a broker ends a channel or a connection, and how a test expects it to."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from .frames import Method
from .methods import METHOD_NAMES


class Disconnected(ConnectionError):
    """The socket was closed without connection.close."""


class Closed(Exception):
    def __init__(self, close: Method) -> None:
        self.code: int = close.reply_code
        self.text: str = close.reply_text
        ids = (close.class_id, close.method_id)
        self.method = METHOD_NAMES.get(ids, "none" if ids == (0, 0) else f"{ids[0]}/{ids[1]}")
        super().__init__(f"{self.code} {self.text!r} (method: {self.method})")


class ChannelClosed(Closed):
    """The broker sent channel.close."""


class ConnectionClosed(Closed):
    """The broker sent connection.close."""


REPLY_NAMES = {
    320: "CONNECTION_FORCED",
    403: "ACCESS_REFUSED",
    404: "NOT_FOUND",
    405: "RESOURCE_LOCKED",
    406: "PRECONDITION_FAILED",
    501: "FRAME_ERROR",
    502: "SYNTAX_ERROR",
    503: "COMMAND_INVALID",
    504: "CHANNEL_ERROR",
    505: "UNEXPECTED_FRAME",
    506: "RESOURCE_ERROR",
    530: "NOT_ALLOWED",
    540: "NOT_IMPLEMENTED",
    541: "INTERNAL_ERROR",
}


def channel_error(
    code: int, method: str | None = None, text: str = ""
) -> AbstractContextManager[None]:
    """Expects channel.close. `method` is the one it blames, and `text` is part of its reason."""
    return _expect(ChannelClosed, {code}, method, text)


def connection_error(
    code: int | set[int], method: str | None = None, text: str = ""
) -> AbstractContextManager[None]:
    """Expects connection.close. A `method` of "none" stands for class 0 and method 0.

    A set of codes is for input that RabbitMQ gives no answer to, and that several codes fit.
    """
    return _expect(ConnectionClosed, code if isinstance(code, set) else {code}, method, text)


@contextmanager
def _expect(scope: type[Closed], codes: set[int], method: str | None, text: str) -> Iterator[None]:
    wanted = f"{scope.__name__} {sorted(codes)} {text!r} (method: {method or 'any'})"
    try:
        yield
    except (Closed, Disconnected) as error:
        if not (
            isinstance(error, scope)
            and error.code in codes
            and error.text.startswith(f"{REPLY_NAMES[error.code]} - ")
            and text in error.text
            and method in {None, error.method}
        ):
            raise AssertionError(f"got {type(error).__name__} {error}; wanted {wanted}") from None
    else:
        raise AssertionError(f"got no error; wanted {wanted}")
