"""The mock Keycloak as a program, on the port and with the secret that docs/keycloak.md has."""

import signal
import sys

from tests.keycloak import mock_keycloak

if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    mock_keycloak.SECRET = "choose-one"
    keycloak = mock_keycloak.MockKeycloak(seed=1)
    keycloak.port = 8080
    keycloak.add()
    keycloak.start()
    print("listening", file=sys.stderr)
    signal.sigwait({signal.SIGTERM})
    keycloak.close()
