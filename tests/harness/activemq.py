"""Runs a private ActiveMQ Classic from Debian's package, with only STOMP, on a loopback port."""

import os
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

from .accounts import GUEST, Account
from .broker import START_TIMEOUT_S, Broker
from .jvm import TERMINATED_STATUS, confining_options
from .ports import is_listening
from .waiting import wait_until

HOME = Path("/usr/share/activemq")
JAR = HOME / "bin/activemq.jar"
# Those of Debian's service.
JVM_OPTIONS = ("-Xms512M", "-Xmx512M", "-Dorg.apache.activemq.UseDedicatedTaskRunner=true")

_CONFIGURATION = """\
<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="{data}">
    {plugins}
    <transportConnectors><transportConnector uri="stomp://{address}"/></transportConnectors>
  </broker>
</beans>
"""
_PLUGINS = """\
<plugins>
  <simpleAuthenticationPlugin><users>{users}</users></simpleAuthenticationPlugin>
  <authorizationPlugin><map><authorizationMap>
    <authorizationEntries>{entries}</authorizationEntries>
  </authorizationMap></map></authorizationPlugin>
</plugins>
"""
_LOGGING = """\
log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
"""


def find_version() -> str:
    """Raises if ActiveMQ cannot be run."""
    if not JAR.is_file() or shutil.which("java") is None:
        raise RuntimeError(f"ActiveMQ needs java and {JAR}, from Debian's package activemq.")
    client = zipfile.Path(HOME / "lib/activemq-client.jar")
    return (client / "org/apache/activemq/version.txt").read_text().strip()


class ActiveMQ(Broker):
    """Like Debian's example instance, it has KahaDB, no JMX, and defaults for the rest.

    With `accounts` it admits only those and guest, and without them anybody.
    """

    product = "ActiveMQ"
    clean_statuses = (0, TERMINATED_STATUS)

    def __init__(self, directory: Path | None = None, *, accounts: Sequence[Account] = ()) -> None:
        super().__init__(directory)
        self._accounts = accounts

    def start(self) -> None:
        find_version()
        places = [f"-Dactivemq.{name}={self.directory}" for name in ("base", "conf", "data")]
        options = [*JVM_OPTIONS, *confining_options(self.directory), f"-Dactivemq.home={HOME}"]
        # Validating would fetch the schemas.
        broker = f"xbean:file:{self._write_configuration()}?validate=false"
        command = ["java", *options, *places, "-jar", str(JAR), "start", broker]
        self._spawn(command, {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"})
        wait_until(self._is_listening, "ActiveMQ to listen", START_TIMEOUT_S)
        # It may listen before its store is open, but answers only afterwards.
        self.connect_stomp().disconnect()

    def _is_listening(self) -> bool:
        self.require_running()
        return is_listening(self.stomp_port)

    def _write_configuration(self) -> Path:
        (self.directory / "log4j.properties").write_text(_LOGGING)
        path = self.directory / "activemq.xml"
        plugins = _plugins([GUEST, *self._accounts]) if self._accounts else ""
        address = f"{self.host}:{self.stomp_port}"
        data = self.directory / "data"
        path.write_text(_CONFIGURATION.format(data=data, plugins=plugins, address=address))
        return path


def _plugins(accounts: Sequence[Account]) -> str:
    def entry(kind: str, pattern: str, group: str) -> str:
        rights = " ".join(f'{right}="{group}"' for right in ("read", "write", "admin"))
        return f'<authorizationEntry {kind}="{pattern}" {rights}/>'

    users = [
        f'<authenticationUser username="{account.name}" password="{account.password}" '
        f'groups="users,{account.segment or "unlimited"}"/>'
        for account in accounts
    ]
    entries = [
        entry("queue", ">", "unlimited"),
        entry("topic", ">", "unlimited"),
        entry("topic", "ActiveMQ.Advisory.>", "users"),
        *(entry("queue", f"{each.segment}.>", each.segment) for each in accounts if each.segment),
    ]
    return _PLUGINS.format(users="".join(users), entries="".join(entries))
