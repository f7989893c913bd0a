"""Short ways to write files and to import them."""

import os
import subprocess
from datetime import UTC, datetime

from click.testing import CliRunner
from msgspec.structs import replace

from attest.cli import main
from attest.history.models import LogEntry
from tests import make


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def page(*keys, body="Text."):
    return "\n".join(["---", *keys, "---", body, ""])


def attest(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def events(kind):
    return LogEntry.objects.filter(kind=kind).order_by("position").events()


def everything():
    """The register, without what depends on when and whence it was imported."""
    documents = make.everything()
    return [replace(one, source="", recorded_at=None, last_review=None) for one in documents]


def git(folder, *arguments, on="2024-01-01"):
    who = {f"GIT_{role}_{what}": "ada@example.org" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = os.environ | who | {"GIT_COMMITTER_DATE": f"{on}T00:00:00Z", "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", "-C", folder, *arguments], env=env, check=True, capture_output=True)


def commit(folder, on):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Edit", on=on)
