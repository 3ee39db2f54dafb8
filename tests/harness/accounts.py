"""Users that a launcher gives its broker, beside guest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Account:
    """With a `segment`, it may use only the queues whose names are that, a dot and more."""

    name: str
    password: str
    segment: str = ""


GUEST = Account("guest", "guest")
