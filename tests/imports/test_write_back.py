import codecs
import json
import os
import random
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import time_machine

from attest.core.errors import Refused
from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.imports.checkout.page_edits import edit_date, save_edit
from attest.imports.readers.pages.page import read_page
from tests.importing import attest, commit, events, git, page, write
from tests.services import ROOT

REVIEWED_AT = "2026-04-05T09:30:15+02:00"


@pytest.fixture(autouse=True)
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "docs"


def row(path, **fields):
    """What the released version's register says of a page that was confirmed as it stands."""
    version = read_page(Path("docs"), path).version
    confirmed = {"status": "current", "reviewed_at": REVIEWED_AT, "due_on": None, "changed_since_review": False}
    return {"id": f"docs/{path}", "path": path, "version": version} | confirmed | fields


def write_back(rows, *options, status=0):
    write(Path("register.jsonl"), "\n".join(map(json.dumps, rows)))
    return attest("write-back", "docs", "--register", "register.jsonl", *options, status=status)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2025-01-31", "2026-04-05"),
        ("2025-1-31", "2026-4-5"),
        ("20251231", "20260405"),
        ("31.12.2025", "05.04.2026"),
        ("31. 1. 25", "5. 4. 26"),
        ("1/31/2025", "4/5/2026"),
        ("31 May 2025", "5 April 2026"),
        ("31-MAY-25", "05-APR-26"),
        ("Sept. 2nd,  2025", "Apr. 5th,  2026"),
        ("Friday 31 January 2025 at 11:45 PM", "Sunday 5 April 2026 at 9:30 AM"),
        ("2025-01-31 23:59", "2026-04-05 09:30"),
        ("2025-01-31T23:59:59.999Z", "2026-04-05T07:30:15.000Z"),
        ("2025-01-31 00:00:00 -0800", "2026-04-04 23:30:15 -0800"),
        ("1738281600999", "1775374215000"),
        ("!!str 2025-01-31", "!!str 2026-04-05"),
    ],
)
def test_a_date_keeps_its_spelling(docs, old, new):
    file = write(docs / "a.md", page(f"reviewed: {old}"))
    write(docs / "b.md", page(f"reviewed: {old}"))
    write_back([row("a.md")])
    assert file.read_text() == page(f"reviewed: {new}")


@pytest.mark.parametrize(
    "text",
    [
        "---\n# reviewed: 2025-01-31\nnote: |\n  reviewed: 2025-01-31\nreviewed: DATE\n---\nreviewed: 2025-01-31",
        "---\nold:\n  reviewed: 2025-01-31\n'reviewed' : DATE\nms.date: 01/31/2025\n---\n",
        "---\nreviewed: 2025-01-31\nowner: @ada\nreviewed:\xa0DATE\n---\n",
        "---\n{title: A, reviewed: DATE}\n---\n",
        "+++\nreviewed = DATE\n[params]\nreviewed = 2025-01-31\n+++\n",
        "+++\n[other]\nreviewed = 2025-01-31\n[extra]\nreviewed = '''DATE'''\n+++\n",
        "+++\nparams = { reviewed = DATE }\n+++\n",
        "+++\n[ms]\ndate = DATE\n+++\n",
    ],
)
def test_only_the_date_that_counts_is_changed(docs, text):
    file = write(docs / "a.md", text.replace("DATE", "2025-01-31"))
    write_back([row("a.md")])
    assert file.read_text() == text.replace("DATE", "2026-04-05")


SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%Y", "%Y%m%d", "%Y-%m-%d %H:%M"]
BARE_TOML_SPELLINGS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.000Z"]
ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "cp1252"),
]


def invent_page(chance, old, new):
    """A page's bytes with the old date, and with the new one."""
    is_toml = chance.random() < 0.5
    fence, equals = ("+++", chance.choice(["=", " = "])) if is_toml else ("---", chance.choice([": ", ":   "]))
    quote = chance.choice(["", "'", '"'])
    spelling = chance.choice(BARE_TOML_SPELLINGS + ([] if is_toml and not quote else SPELLINGS))
    key = chance.choice(["reviewed_at", "lastReviewed", "last-review-date", '"reviewed"'])
    if spelling.endswith("Z"):
        new = new.astimezone(UTC)

    decoy = f"{key}{equals}{old:{spelling}}"
    keys = [
        f"{key}{equals}{quote}DATE{quote}" + chance.choice(["", "  ", f" # {decoy}"]),
        f'title{equals}"The café’s opening hours"',
        f"# {decoy}",
        f"date{equals}{old:%Y-%m-%d}",
    ]
    chance.shuffle(keys)
    if is_toml:
        keys.insert(0, chance.choice(["", "[params]", "[extra]"]))

    line_ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    lines = [fence, *keys, fence, "The café is open on every day of the week.", decoy]
    text = "".join(line + chance.choice(line_ends) for line in lines)
    text = chance.choice([text, text.rstrip()])
    mark, codec = chance.choice(ENCODINGS)
    return [mark + text.replace("DATE", f"{moment:{spelling}}").encode(codec) for moment in (old, new)]


def test_in_random_pages_only_the_dates_bytes_change(docs):
    chance = random.Random(12)
    expected = {}
    rows = []
    for number in range(300):
        zone = timezone(timedelta(minutes=chance.randrange(-720, 841, 15)))
        old = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(10**8))
        new = (old + timedelta(days=3, seconds=chance.randrange(10**7))).astimezone(zone)
        before, after = invent_page(chance, old, new)
        mode = chance.choice([0o644, 0o755, 0o600, 0o444])

        file = write(docs / f"{number}.md", before)
        file.chmod(mode)
        expected[file] = (after, mode)
        rows.append(row(file.name, reviewed_at=new.isoformat()))

    assert "300 written" in write_back(rows, "--date-order", "dmy").stderr
    assert {file: (file.read_bytes(), file.stat().st_mode & 0o777) for file in docs.iterdir()} == expected
    assert "300 with nothing to write" in write_back(rows, "--date-order", "dmy").stderr


OLD = "reviewed: 2025-01-31"


@pytest.mark.parametrize(
    ("text", "fields", "reason"),
    [
        (page(OLD), {"changed_since_review": True}, "edited since its review of 2026-04-05"),
        (page(OLD), {"version": "another"}, "not the one that Attest last imported"),
        (page(OLD), {"status": "needs_changes"}, "needs changes"),
        (page(OLD), {"status": "needs_changes", "reviewed_at": "2025-01-31"}, "needs changes"),
        (page(OLD), {"status": "retired", "reviewed_at": "2025-01-31"}, "retired in Attest"),
        (page(OLD), {"status": "draft"}, "a draft"),
        (page(OLD), {"reviewed_share": 0.0}, "gone from its source"),
        (page(OLD), {"reviewed_at": "2999-01-01T00:00:00Z"}, "cannot lie in the future"),
        (page(OLD, "status: deprecated"), {}, "It is retired."),
        (page(OLD, "next_review: 2025-07-31"), {}, "review_interval, such as “6 months”"),
        (page(OLD, "next_review: 2025-07-31", "review_in: 6 months"), {}, "Remove it: review_in gives"),
        ("Text.", {}, "Put `reviewed_at: 2026-04-05` in"),
        ("+++\ntitle = 'A'\n+++\n", {}, "Put `reviewed_at = 2026-04-05` in"),
        (page("reviewed: soon"), {}, "reviewed 'soon': This is not a date"),
        (page("reviewed: [", "a"), {}, "not valid YAML"),
        (page("reviewed: &day 2025-01-31", "date: *day"), {}, "cannot be changed alone"),
        (page("date: &day 2025-01-31", "reviewed: *day"), {}, "cannot be changed alone"),
        (page("usual: &usual", f"  {OLD}", "<<: *usual"), {}, "cannot be changed alone"),
        (page("reviewed: >", "  2025-01-31"), {}, "cannot be changed alone"),
        (page("reviewed: 05/05/2025"), {}, "Give --date-order"),
        (page("reviewed: 2025-01-31T00:00:00Z"), {"reviewed_at": "2026-04-05 09:30"}, "the register does not"),
    ],
)
def test_a_page_that_is_skipped_is_named_with_the_reason(docs, text, fields, reason):
    file = write(docs / "a.md", text)
    result = write_back([row("a.md", **fields)])
    assert re.fullmatch(rf"docs/a.md:\d: Skipped\. .*{re.escape(reason)}.*\n", result.stdout)
    assert result.stderr == "1 page: 0 written, 1 skipped, 0 with nothing to write.\n"
    assert file.read_text() == text


def test_a_dry_run_accounts_for_every_page_and_writes_nothing(docs):
    file = write(docs / "a.md", page(OLD, "reviewed_by: Bob"))
    write(docs / "later.md", page("reviewed: 2026-04-06"))
    write(docs / "unknown.md", page(OLD))
    result = write_back([row("a.md"), row("later.md"), row("deleted.md")], "--dry-run")
    assert result.stdout.splitlines() == [
        "docs/a.md:2: Would change reviewed from 2025-01-31 to 2026-04-05. "
        "The page still names 'Bob' as its reviewer: see that this is right.",
        "docs/deleted.md: Attest has a review of 2026-04-05, but the page is gone from this folder.",
        "docs/unknown.md:1: Skipped. It is not in the register.",
    ]
    assert result.stderr == "3 pages: 1 to write, 1 skipped, 1 with nothing to write.\n"
    assert OLD in file.read_text()


def test_the_last_date_that_shows_the_order_of_day_and_month_stays(docs):
    write(docs / "a.md", page("reviewed: 25/01/2025"))
    write(docs / "b.md", page("reviewed: 26/01/2025"))
    rows = [row("a.md"), row("b.md")]
    first, second = write_back(rows).stdout.splitlines()
    assert "Skipped. With 05/04/2026 here" in first
    assert "to 05/04/2026" in second
    assert "1 written" in write_back(rows, "--date-order", "dmy").stderr


def test_a_renamed_page_is_found_by_its_alias_and_an_id_wins_over_one(docs):
    for name in ("moved", "old", "own"):
        write(docs / f"{name}.md", page(OLD))
    moved = row("moved.md", id="docs/old.md", aliases=["docs/own.md", "docs/moved.md"])
    write_back([row("own.md", reviewed_at="2026-01-01"), moved])
    dates = {file.stem: file.read_text().split()[2] for file in docs.iterdir()}
    assert dates == {"moved": "2026-04-05", "old": "2025-01-31", "own": "2026-01-01"}


def test_a_register_that_cannot_be_trusted_is_refused(docs):
    write(docs / "a.md", page(OLD))
    assert "register.jsonl:1: status 'fine'" in write_back([row("a.md", status="fine")], status=1).stderr
    assert "it has no column status" in write_back([{"id": "docs/a.md"}], status=1).stderr
    assert "damaged" in write_back([row("a.md"), "cut off"], status=1).stderr
    assert "--source" in write_back([row("a.md", id="handbook/a.md")], status=1).stderr


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("zone", "form", "day"),
    [("Pacific/Kiritimati", "csv", "06"), ("Pacific/Pago_Pago", "jsonl", "04"), ("Pacific/Kiritimati", "xlsx", "06")],
)
def test_the_day_is_the_installations_and_importing_it_adds_no_review(docs, settings, monkeypatch, zone, form, day):
    settings.ZONE = ZoneInfo(zone)
    values = {"day": "2025-01-31", "local": "2025-01-31 23:59"}
    if form != "xlsx":
        values["zoned"] = "2025-01-31T23:59:59Z"
    for name, value in values.items():
        write(docs / f"{name}.md", page(f"reviewed: {value}", body=name))
    commit(docs, "2025-02-02")

    with time_machine.travel(datetime(2026, 4, 5, 10, 30, 20, tzinfo=UTC)):
        attest("import", "docs")
        git(docs, "mv", "day.md", "moved.md")
        commit(docs, "2026-04-01")
        attest("import", "docs")
        for name in values:
            reviews.review(f"docs/{name}.md", "still_current", actor=OPERATOR)
    attest("export", "register", "--output", f"register.{form}")

    monkeypatch.setenv("ATTEST_TIME_ZONE", "Europe/Berlin")
    assert f"{len(values)} written" in attest("write-back", "docs", "--register", f"register.{form}").stderr
    assert f"reviewed: 2026-04-{day}\n" in (docs / "moved.md").read_text()

    history = [list(events(kind)) for kind in ("review", "correction", "edited")]
    commit(docs, "2026-04-07")
    attest("import", "docs")
    assert [list(events(kind)) for kind in ("review", "correction", "edited")] == history


def test_it_loads_no_django(docs):
    write(docs / "a.md", page(OLD))
    write(Path("register.jsonl"), json.dumps(row("a.md")))
    program = "import sys; sys.modules['django'] = None; from attest.cli import main; main()"
    command = [sys.executable, "-c", program, "write-back", "docs", "--register", "register.jsonl"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    assert "1 written" in subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stderr


def test_a_page_that_changes_while_it_is_being_edited_is_left_alone(docs):
    file = write(docs / "a.md", page(OLD))
    key = read_page(docs, "a.md").keys["reviewed_at"]
    edit = edit_date("a.md", file.read_bytes(), key, datetime.fromisoformat(REVIEWED_AT), order=None)
    write(file, "Rewritten.")
    with pytest.raises(Refused, match="just changed it"):
        save_edit(file, edit)
    assert [file.read_text() for file in docs.iterdir()] == ["Rewritten."]
