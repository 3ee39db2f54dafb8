"""Runs a private ActiveMQ Classic from Debian's package, with only STOMP, on a loopback port."""

import os
import shutil
import zipfile
from pathlib import Path

from tests.harness.broker import START_TIMEOUT_S, Broker
from tests.harness.ports import is_listening
from tests.harness.waiting import wait_until

HOME = Path("/usr/share/activemq")
JAR = HOME / "bin/activemq.jar"
# Those of Debian's service.
JVM_OPTIONS = ("-Xms512M", "-Xmx512M", "-Dorg.apache.activemq.UseDedicatedTaskRunner=true")


def find_version() -> str:
    """Raises if ActiveMQ cannot be run."""
    if not JAR.is_file() or shutil.which("java") is None:
        raise RuntimeError(f"ActiveMQ needs java and {JAR}, from Debian's package activemq.")
    client = zipfile.Path(HOME / "lib/activemq-client.jar")
    return (client / "org/apache/activemq/version.txt").read_text().strip()


class ActiveMQ(Broker):
    """Like Debian's example instance, it has KahaDB, no JMX, and defaults for the rest."""

    product = "ActiveMQ"

    def start(self) -> None:
        properties = {
            "activemq.home": HOME,
            "activemq.base": self.directory,
            "activemq.conf": self.directory,
            "activemq.data": self.directory,
            "java.io.tmpdir": self.directory,
            "java.net.preferIPv4Stack": "true",
        }
        defines = [f"-D{name}={value}" for name, value in properties.items()]
        broker = f"broker:(stomp://{self.host}:{self.stomp_port})?useJmx=false"
        command = ["java", *JVM_OPTIONS, *defines, "-jar", str(JAR), "start", broker]
        self._spawn(command, {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"})
        wait_until(self._is_listening, "ActiveMQ to listen", START_TIMEOUT_S)
        # It listens before its store is open, but answers only afterwards.
        self.connect_stomp().disconnect()

    def stop(self) -> None:
        """A JVM that is told to stop never exits with 0, and nothing here needs its data again."""
        self.kill()

    def _is_listening(self) -> bool:
        self.require_running()
        return is_listening(self.stomp_port)
