import pytest

from attest.imports.readers.config import parse_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folders import list_pages
from tests.importing import write


@pytest.fixture
def read(tmp_path):
    """Gives the listing of these files."""

    def read(files, config=""):
        for name, content in files.items():
            write(tmp_path / name, content)
        return list_pages(tmp_path, "docs", ReadOptions(config=parse_config(config)))

    return read


@pytest.fixture
def read_page(read):
    def read_page(name, content, config=""):
        listing = read({name: content}, config)
        assert not listing.problems
        return next(record for record in listing.records if record.path == name)

    return read_page
