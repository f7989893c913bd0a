import json
import shlex

import pytest
from click.testing import CliRunner

from attest.cli import main
from tests import make


@pytest.fixture
def attest(db, tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Each keyword is a file to write first, with `_` for its dot."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, input=None, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_bytes(text if isinstance(text, bytes) else text.encode())
        done = CliRunner().invoke(main, shlex.split(command), input=input, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--format json" in command else done.output

    return run


@pytest.fixture
def pair(db):
    """An old standard and a new draft, which the global boost swaps when their scores are close."""
    make.document("standard", given_class="security_standard", updated_at=make.ago(2000))
    make.document("proposal", given_class="draft", updated_at=make.ago(0))
    return [{"id": "standard#c1", "score": 10}, {"id": "proposal", "score": 9.5}]
