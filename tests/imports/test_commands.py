import signal
from collections import Counter
from datetime import date
from zoneinfo import ZoneInfo

import msgspec
import pytest

from attest.core.clock import clock
from attest.documents import policies
from attest.documents.actions import editing, reviews
from attest.documents.models import Document, Review, Succession
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports.models import Source
from tests import make, services
from tests.importing import attest, commit, day, events, everything, git, page, write
from tests.services import unpack_tar

pytestmark = pytest.mark.django_db


def start_afresh():
    Document.objects.update(last_review=None)
    for model in (Review, Succession, Document):
        model.objects.all().delete()


def test_good_rows_go_in_and_problems_are_listed(tmp_path):
    table = write(tmp_path / "register.csv", "id,reviewed_at,colour\na,2024-01-01,red\nb,TBD,\na,,\n")

    result = attest("import", table, status=1)

    assert result.stdout == "register.csv: 2 added; 1 review; 2 problems.\n"
    assert result.stderr.splitlines() == [
        "register.csv:3: reviewed_at 'TBD': This is not a date, such as 2026-03-31.",
        "register.csv:4: id 'a': This repeats the id on line 2, and is left out.",
        "Ignored columns: colour.",
    ]


def test_a_table_removes_nothing_unless_it_is_complete(tmp_path):
    attest("import", write(tmp_path / "register.csv", "id,title\na,A\nb,B\n"))
    table = write(tmp_path / "register.csv", "id,reviewed_at\na,03/04/2024\n")
    attest("import", table, "--date-order", "dmy")
    assert "forgotten 'b'" in attest("import", table, "--date-order", "dmy", "--complete", "--dry-run").stdout
    assert len(everything()) == 2
    attest("import", table, "--date-order", "dmy", "--complete")
    assert [(document.title, document.reviewed_at) for document in everything()] == [("A", day("2024-04-03"))]


def test_a_table_cannot_take_a_folders_name(tmp_path):
    attest("import", write(tmp_path / "docs/a.md", "Text.").parent)
    table = write(tmp_path / "owners.csv", "id,owner\ndocs/b.md,#ops\n")
    assert "another name" in attest("import", table, "--source", "docs", "--complete", status=1).stderr
    assert [document.id for document in everything()] == ["docs/a.md"]


def test_a_refusal_says_that_nothing_was_changed(tmp_path, monkeypatch):
    table = write(tmp_path / "colours.csv", "colour,shade\nred,dark\n")
    assert attest("import", table, status=1).stderr.endswith(" Nothing was changed.\n")

    monkeypatch.setattr("attest.documents.limits.MAX_DOCUMENTS", 0)
    folder = write(tmp_path / "docs/a.md", "Text.").parent
    assert attest("import", folder, "--show-changes", status=1).stderr.endswith("documents. Nothing was changed.\n")
    assert (head().length, Source.objects.count()) == (0, 0)


def test_a_failure_half_way_says_what_is_saved(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("attest.imports.runner.BATCH", 1)
    monkeypatch.setattr("attest.imports.progress.Reporter.count_records", fail)
    result = attest("import", write(tmp_path / "register.csv", "id,title\na,A\nb,B\n"), status=1)
    assert "on device. The records that came in before this are saved." in result.stderr
    assert [document.id for document in everything()] == ["a"]


def test_past_reviews_with_a_mistyped_prefix_leave_the_registers_ids_alone(tmp_path):
    table = write(tmp_path / "register.csv", "id,owner\n1,#ops\n")
    attest("import", table, "--id-prefix", "IT-")
    past = write(tmp_path / "reviews.csv", "id,reviewed_at,outcome\n1,2024-01-01,still_current\n")
    attest("import", past, "--source", "register.csv", "--id-prefix", "IT", status=1)

    attest("import", table)
    assert [document.id for document in everything()] == ["IT-1"]


def test_a_value_that_can_no_longer_be_read_changes_nothing(tmp_path):
    header = "id,owner,status,reviewed_at,next review\n"
    attest("import", write(tmp_path / "a.csv", header + "a,ops,approved,2024-01-01,2024-07-01"))
    before = everything()
    attest("import", write(tmp_path / "a.csv", header + f"a,{'x' * 300},hm,TBD,soon"), status=1)
    assert everything() == before


def test_a_status_that_named_a_successor_can_be_taken_back(tmp_path):
    for status, successors in (("Superseded by b", ("b",)), ("Approved", ())):
        attest("import", write(tmp_path / "a.csv", f"id,status\na,{status}\nb,"))
        assert (make.stored("a").superseded_by, make.stored("a").retired) == (successors, bool(successors))


def test_dates_are_in_the_installations_zone(tmp_path, settings):
    settings.ZONE = ZoneInfo("America/Los_Angeles")
    attest("import", write(tmp_path / "a.csv", "id,reviewed_at\na,2024-05-09\n"))
    assert Document.objects.get().due_on == date(2025, 5, 9)


def test_two_folders_of_one_name_are_kept_apart(tmp_path):
    first, second = (write(tmp_path / name / "docs/index.md", name).parent for name in ("one", "two"))
    attest("import", first, "--base-url", "https://docs.example.org", "--default-owner", "#Docs")

    assert "import the folder" in attest("import", first / "index.md", status=2).stderr
    assert "--source" in attest("import", second, status=1).stderr
    attest("import", second, "--source", "two")
    attest("import", first)
    assert [(document.id, document.owner, document.url) for document in everything()] == [
        ("docs/index.md", "#docs", "https://docs.example.org/"),
        ("two/index.md", "", ""),
    ]
    attest("import", first.rename(tmp_path / "docs"), "--source", "docs")


def test_an_unreadable_page_has_not_left_and_loses_nothing(tmp_path):
    write(tmp_path / "docs/a.md", page("title: A", "owner: ops"))
    attest("import", tmp_path / "docs")
    before = everything()
    for content in (page("title: [", "owner: ops"), bytes(range(256))):
        write(tmp_path / "docs/a.md", content)
        attest("import", tmp_path / "docs", status=1)
        assert everything() == before


def test_a_page_renamed_in_git_is_the_same_document(tmp_path):
    docs, text = tmp_path / "docs", "A line of text.\n" * 20
    write(docs / "a.md", page("owner: ops", body=text))
    commit(docs, "2024-01-01")
    attest("import", docs, "--base-url", "https://example.org")
    reviews.review("docs/a.md", "still_current", actor=OPERATOR)
    for old, new in ("ab", "bc"):
        git(docs, "mv", f"{old}.md", f"{new}.md")
        write(docs / f"{new}.md", page("owner: ops", body=text + new))
        commit(docs, "2024-02-01")

    attest("import", docs, "--base-url", "https://example.org")

    (document,) = make.everything()
    assert make.stored("docs/c.md") == make.stored("https://example.org/a") == document
    assert (document.url, document.changed_since_review, document.gone) == ("https://example.org/c", True, False)


def test_past_reviews_come_in_once_as_imported_history(tmp_path):
    attest("import", write(tmp_path / "a.csv", "id,url,reviewed_at\na,https://example.org/a,2022-01-01\n"))
    table = write(
        tmp_path / "reviews.csv",
        "Document,Review date,Reviewer,Outcome,Notes\n"
        "a,2024-01-01,Bo,Retire,\n"
        "https://example.org/a,2023-01-01,Ada,No changes,Fine\n"
        "a,2021-01-01,Ada,,\n"
        "a,2025-01-01,Ada,Shrug,\n"
        "nobody,2021-01-01,Ada,,\n",
    )
    assert "3 reviews; 2 problems" in attest("import", table, "--dry-run", status=1).stdout
    attest("import", table, status=1)
    before = head()
    attest("import", table, "--reviews", status=1)

    assert head() == before
    assert [(e.reviewed_at.year, e.outcome, e.reviewed_by, e.comment, e.via) for e in events("review")[1:]] == [
        (2021, "still_current", "Ada", None, "import"),
        (2023, "still_current", "Ada", "Fine", "import"),
        (2024, "retire", "Bo", None, "import"),
    ]
    assert (make.stored("a").reviewed_at, make.stored("a").approval_state) == (day("2023-01-01"), "approved")


@pytest.mark.parametrize("form", ["csv", "jsonl", "xlsx"])
def test_an_exported_register_imports_back_to_the_same(tmp_path, form):
    def exported():
        attest("export", "register", "--format", "jsonl", "--output", tmp_path / "seen")
        return [msgspec.json.decode(line) for line in (tmp_path / "seen").read_text().splitlines()]

    table = (
        "id,title,aliases,owner,status,reviewed_at,review_interval,superseded_by,version,doc_class\n"
        '"a,1",=SUM(A1),"x;y",@ada @bo,,2024-01-01T09:30:00Z,6 months,,7,Runbook\n'
        '-b,"Two\nlines",,,,2024-01-01,,"a,1",,\nc,,,,draft,,,,,\nd,,,,,2020-01-01,never,,,\ne,,,,,,,,,\nf,,,,,,,,,\n'
    )
    attest("import", write(tmp_path / "a.csv", table))
    reviews.review("d", "needs_changes", actor=OPERATOR)
    editing.track({"e": ("#ops", clock().today)}, actor=OPERATOR)
    attest("export", "register", "--format", form, "--output", file := tmp_path / f"register.{form}")
    before = exported()

    assert "0 added, 6 unchanged" in attest("import", file, "--dry-run").stdout
    start_afresh()
    attest("import", file)
    assert [row | {"source": ""} for row in exported()] == [row | {"source": ""} for row in before]


def test_both_sample_registers_give_the_same(corpora):
    attest("import", corpora.parent / "samples/register.csv")
    clean = everything()
    start_afresh()
    attest("import", corpora.parent / "samples/register-spreadsheet.csv")
    assert len(clean) == 16
    assert everything() == clean


def unpacked(corpora, name, tmp_path):
    unpack_tar(corpora / name / "front-matter.tar.gz", tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "pages", "reviewed", "on", "lapsed"),
    [
        ("govuk-developer-docs-2020", 295, 285, date(2020, 11, 4), 67),
        ("giantswarm-docs", 285, 258, date(2026, 8, 21), 69),
        ("azure-management-docs", 809, 808, date(2026, 8, 20), 358),
    ],
)
def test_a_public_corpus_imports_with_its_known_counts(corpora, tmp_path, name, pages, reviewed, on, lapsed):
    attest("import", folder := unpacked(corpora, name, tmp_path))
    before, policy = head(), policies.current()
    statuses = Counter(policy.status(document, clock(on)) for document in everything())

    assert (statuses.total(), len(events("review")), statuses["lapsed"]) == (pages, reviewed, lapsed)
    attest("import", folder)
    assert head() == before
    assert len(attest("check", folder, "--as-of", on, status=1).stdout.splitlines()) == lapsed


def test_public_decision_records_give_states_and_no_reviews(corpora, tmp_path):
    folder = unpacked(corpora, "semantic-kernel-adrs", tmp_path)
    assert "80 added; 0 reviews; 3 problems" in attest("import", folder, status=1).stdout
    before = head()
    assert sum(bool(document.approval_state) for document in everything()) == 76 - 3
    assert sum(bool(document.superseded_by) for document in everything()) == 3
    attest("import", folder, status=1)
    assert head() == before


def test_a_killed_import_is_finished_by_running_it_again(site, tmp_path):
    lines = [f"page-{number},{'2024-01-01' * (number % 10 == 0)}" for number in range(30_000)]
    table = write(tmp_path / "large.csv", "\n".join(["id,reviewed_at", *lines]))
    process = site.start("import", table)
    services.wait_until(lambda: "of 30,000" in site.log)
    process.kill()
    assert process.popen.returncode == -signal.SIGKILL

    assert "unchanged" in site.run("import", table).stdout
    history = [
        msgspec.json.decode(line) for line in site.run("export", "history", "--format=jsonl").stdout.splitlines()
    ]
    assert sorted(event["document"] for event in history if event["kind"] == "review") == sorted(
        f"page-{number}" for number in range(0, 30_000, 10)
    )
