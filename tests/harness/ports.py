"""Free loopback ports."""

import socket

LOOPBACK = "127.0.0.1"


class ReservedPort:
    """A port that the kernel gives to nobody else, even while its server restarts.

    The socket is bound but never listens, so a server that sets SO_REUSEADDR can bind it too.
    """

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((LOOPBACK, 0))
        self.number: int = self._socket.getsockname()[1]

    def release(self) -> None:
        self._socket.close()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
