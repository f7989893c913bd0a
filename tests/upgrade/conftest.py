import pytest

from tests.upgrade.versions import unpack_released_code


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    return unpack_released_code(tmp_path_factory.mktemp("released"))
