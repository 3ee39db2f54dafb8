"""Throwaway certificates for loopback, made with the `openssl` command."""

import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .ports import LOOPBACK

_NEW_CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -utf8"
_AUTHORITY_EXTENSIONS = ("basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")
_LEAF_EXTENSIONS = ("basicConstraints=CA:FALSE", f"subjectAltName=DNS:localhost,IP:{LOOPBACK}")


@dataclass(frozen=True)
class Identity:
    """The paths of two PEM files."""

    cert: Path
    key: Path


class Authority:
    """A certificate authority whose files lie under `directory`. `server` is for the broker."""

    def __init__(
        self, directory: Path, name: str = "Test CA", parent: "Authority | None" = None
    ) -> None:
        self._directory = directory
        self.identity = self._make(f"/CN={name}", _AUTHORITY_EXTENSIONS, parent)
        self.cert = self.identity.cert
        self.server = self.issue("localhost")

    def issue(self, common_name: str) -> Identity:
        """Good for a client, and for a server on loopback."""
        return self.issue_subject(f"/CN={common_name}")

    def issue_subject(self, subject: str) -> Identity:
        return self._make(subject, _LEAF_EXTENSIONS, self)

    def client_context(self, identity: Identity | None = None) -> ssl.SSLContext:
        """Trusts this authority alone, and presents `identity` if there is one."""
        context = ssl.create_default_context(cafile=self.cert)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        return context

    def security_settings(self, *, verify_clients: bool = False) -> dict[str, Any]:
        """The `security` section that turns the STOMP TLS port on."""
        files = {"cert": self.server.cert, "key": self.server.key}
        if verify_clients:
            files["ca"] = self.cert
        return {name: {"filename": str(path)} for name, path in files.items()}

    def listener_settings(self, *, verify_clients: bool = False) -> dict[str, Any]:
        """The keys that make an item of `listeners` speak TLS."""
        files = {"cert_path": self.server.cert, "key_path": self.server.key}
        if verify_clients:
            files["client_ca_path"] = self.cert
        return {"tls": True} | {name: str(path) for name, path in files.items()}

    def _make(
        self, subject: str, extensions: tuple[str, ...], issuer: "Authority | None"
    ) -> Identity:
        folder = Path(tempfile.mkdtemp(prefix="certificate-", dir=self._directory))
        made = Identity(folder / "cert.pem", folder / "key.pem")
        command: list[str | Path] = ["openssl", *_NEW_CERTIFICATE.split(), "-subj", subject]
        command += ["-config", "/dev/null", "-out", made.cert, "-keyout", made.key]
        for extension in (*extensions, "subjectKeyIdentifier=hash"):
            command += ["-addext", extension]
        if issuer:
            command += ["-CA", issuer.identity.cert, "-CAkey", issuer.identity.key]
        subprocess.run(command, check=True, capture_output=True)
        return made
