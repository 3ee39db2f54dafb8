import pytest

from tests.harness.certificates import Authority


@pytest.fixture(scope="session")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def successor(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    """One that has nothing to do with `authority`."""
    return Authority(tmp_path_factory.mktemp("successor"), "Another CA")
