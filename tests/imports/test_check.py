import subprocess
import sys

import pytest

from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from tests.importing import attest, page, write
from tests.services import ROOT


@pytest.fixture(autouse=True)
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "docs/lapsed.md", page("title: Lapsed", "reviewed_at: 2024-01-31", "review_interval: 1 month"))
    write(tmp_path / "docs/usual.md", page("reviewed_at: 2024-01-31", "replaces: replaced.md"))
    write(tmp_path / "docs/replaced.md", page("reviewed_at: 2001-01-01"))
    write(tmp_path / "docs/draft.md", page("reviewed_at: 2001-01-01", "draft: true"))
    write(tmp_path / "docs/untracked.md", "Text.")
    return tmp_path / "docs"


def test_a_page_lapses_the_day_after_it_is_due():
    assert attest("check", "docs", "--as-of", "2024-02-29").stdout == ""
    result = attest("check", "docs", "--as-of", "2024-03-01", status=1)
    assert result.stdout == "docs/lapsed.md:3: The review has lapsed: it was due on 2024-02-29.\n"
    assert "usual.md" in attest("check", "docs", "--as-of", "2024-02-29", "--interval", "1 week", status=1).stdout


def test_annotations_keep_a_pages_text_from_starting_a_command(docs):
    write(docs / "a,\n::b.md", page("reviewed_at: 100%", "replaced_by: nowhere.md"))
    lines = attest("check", "docs", "--as-of", "2024-02-01", "--format", "github", status=1).stdout.splitlines()
    assert len(lines) == 2
    assert lines[0].startswith("::error file=docs/a%2C%0A%3A%3Ab.md,line=2::reviewed_at '100%25': This is not a date")
    assert "line=3::superseded_by 'nowhere.md'" in lines[1]


@pytest.mark.django_db
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_exported_register_brings_what_was_decided_in_attest(form):
    attest("import", "docs", "--source", "handbook")
    reviews.review("handbook/lapsed.md", "still_current", actor=OPERATOR)
    reviews.review("handbook/usual.md", "retire", actor=OPERATOR)
    attest("export", "register", "--format", form, "--output", "register.csv")
    honouring = "check", "docs", "--register", "register.csv", "--source", "handbook", "--format", "github"

    attest("check", "docs", status=1)
    attest(*honouring)
    assert "lapsed.md" in attest(*honouring, "--as-of", "2999-01-01", status=1).stdout
    assert "--source" in attest("check", "docs", "--register", "register.csv", status=1).stderr


def test_it_loads_no_django(docs):
    program = "import sys; sys.modules['django'] = None; from attest.cli import main; main()"
    command = [sys.executable, "-c", program, "check", docs, "--as-of", "2024-02-01"]
    assert "5 pages: 0 lapsed" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
