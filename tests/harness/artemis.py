"""Runs a private ActiveMQ Artemis from Maven Central, with only STOMP, on loopback ports."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .accounts import GUEST, Account
from .broker import START_TIMEOUT_S, Broker
from .installing import install_once
from .jvm import (
    QUICK_START_OPTIONS,
    TERMINATED_STATUS,
    confining_options,
    find_java_home,
    java_environment,
    unpack_from_maven,
)
from .paths import BUILD
from .waiting import wait_until

VERSION = "2.40.0"
# It needs Subject.getSubject, which Java 23 turned off.
JAVA_VERSIONS = range(17, 23)
HOME = BUILD / "interop" / "artemis"
# Addresses that start with this keep a message whose _AMQ_DUPL_ID they have had before.
KEEPING_REPEATS = "repeats."
# The default comes first, since Artemis takes the file's first id-cache-size for the global one.
_ID_CACHES = (
    "<id-cache-size>20000</id-cache-size><address-settings>"
    f'<address-setting match="{KEEPING_REPEATS}#">'
    "<id-cache-size>0</id-cache-size></address-setting>"
)
_ARTIFACT = f"org.apache.activemq:apache-artemis:{VERSION}:tar.gz:bin"
_PERMISSIONS = (
    *("createAddress", "createDurableQueue", "createNonDurableQueue", "deleteNonDurableQueue"),
    *("send", "consume", "browse"),
)


class Artemis(Broker):
    """An instance as `artemis create` makes it, which admits only guest and `accounts`.

    The acceptor on `stomp_port` has prefixes for queues and topics. That on `unprefixed_port` is
    like a new instance's, which has none.
    """

    product = "Artemis"
    clean_statuses = (0, TERMINATED_STATUS)

    def __init__(self, directory: Path | None = None, *, accounts: Sequence[Account] = ()) -> None:
        self._java_home = find_java_home(self.product, JAVA_VERSIONS)
        install_once(HOME, VERSION, lambda: unpack_from_maven(_ARTIFACT, HOME))
        super().__init__(directory)
        self.unprefixed_port = self.reserve_port()
        self._accounts = [GUEST, *accounts]
        self._instance = self.directory / "instance"

    def start(self) -> None:
        if not self._instance.exists():
            self._create()
        login = f"-Djava.security.auth.login.config={self._instance / 'etc/login.config'}"
        command = self._command(f"-Dartemis.instance={self._instance}", login)
        self._spawn([*command, "run"], java_environment(self._java_home))
        wait_until(self._is_ready, "Artemis to be ready", START_TIMEOUT_S)

    def _is_ready(self) -> bool:
        self.require_running()
        return "Server is now active" in self.log

    def _command(self, *options: str) -> list[str]:
        return [
            *(str(self._java_home / "bin/java"), "-Xmx512M", *QUICK_START_OPTIONS),
            *(*confining_options(self.directory), f"-Dartemis.home={HOME}", *options),
            *("-classpath", str(HOME / "lib/artemis-boot.jar")),
            "org.apache.activemq.artemis.boot.Artemis",
        ]

    def _create(self) -> None:
        options = ["--silent", "--require-login", "--no-web", "--no-autotune", "--nio"]
        login = ["--user", GUEST.name, "--password", GUEST.password]
        command = [*self._command(), "create", *options, *login, str(self._instance)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        etc, accounts = self._instance / "etc", self._accounts
        users = [f"{account.name} = {account.password}\n" for account in accounts]
        (etc / "artemis-users.properties").write_text("".join(users))
        roles = [f"{account.name} = {account.name}\n" for account in accounts]
        (etc / "artemis-roles.properties").write_text("".join(roles))
        text = (etc / "broker.xml").read_text()
        for element, content in {
            "acceptors": self._acceptors(),
            "security-settings": self._security_settings(),
            # Or it would block every sender on a well-filled disk.
            "max-disk-usage": "100",
        }.items():
            pattern = f"(?<=<{element}>).*(?=</{element}>)"
            text, count = re.subn(pattern, content, text, flags=re.DOTALL)
            assert count == 1, f"broker.xml has no {element}"
        (etc / "broker.xml").write_text(text.replace("<address-settings>", _ID_CACHES))

    def _acceptors(self) -> str:
        prefixes = ";anycastPrefix=/queue/;multicastPrefix=/topic/"
        return "".join(
            f'<acceptor name="{port}">tcp://{self.host}:{port}?protocols=STOMP{more}</acceptor>'
            for port, more in {self.stomp_port: prefixes, self.unprefixed_port: ""}.items()
        )

    def _security_settings(self) -> str:
        def setting(segment: str) -> str:
            roles = ",".join(each.name for each in self._accounts if each.segment in {"", segment})
            rights = "".join(f'<permission type="{p}" roles="{roles}"/>' for p in _PERMISSIONS)
            match = f"{segment}.#" if segment else "#"
            return f'<security-setting match="{match}">{rights}</security-setting>'

        return "".join(map(setting, sorted({account.segment for account in self._accounts})))
