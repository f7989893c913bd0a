"""What an audit pack holds, and the ways to get one."""

import io
import json
import re
from datetime import date, timedelta
from html import unescape
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from openpyxl import load_workbook

from attest.documents.actions import editing, reviews, withdrawals
from attest.documents.actions.ids import change_ids
from attest.documents.models import Review
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.history.models import LogEntry
from attest.reports.formats import workbook
from attest.reports.pack import export, summary
from tests import make, packs
from tests.evidence import attest, exported, members
from tests.packs import FIRST_HALF, TODAY, import_table, make_pack, table, verify
from tests.reports.test_random_pasts import START, ZONES, Company

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scene(time_machine):
    packs.set_scene(time_machine)


def read_summary(contents):
    body = contents["summary.html"].decode().partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]+>", " ", body)).split())


def bundled_events(contents):
    return [json.loads(line) for line in members(contents["history.zip"])["events.jsonl"].splitlines()]


def rename(**new_ids):
    with writing(OPERATOR) as write:
        change_ids(write, new_ids)


def test_the_first_page_says_how_many_which_for_how_long_and_whose(scene):
    editing.edit("travel", actor=OPERATOR, owner="new@example.org")

    page = read_summary(make_pack(*FIRST_HALF, "--class", "Policy"))

    assert "2026-01-01 to 2026-06-30 · Class: Policy 3 documents in the register" in page
    assert "1 of 2 reviews with a due date made on time" in page
    assert "2 documents overdue at some time in the period 1 document overdue at the end" in page
    assert "Reconstructed: 3 of 3 register rows, and 2 of 2 lapses" in page
    assert (
        "Travel travel bob@example.org At other times: new@example.org 2026-03-03 Reconstructed "
        "Still overdue on 2026-10-05 120 217 in all "
        "Leave leave ada@example.org 2026-02-21 Reconstructed 2026-05-04 Reviewed 73 "
    ) in page
    assert "not over" not in page


def test_the_first_page_says_when_it_lists_only_the_longest(scene, monkeypatch):
    monkeypatch.setattr(summary, "MAX_LISTED_LAPSES", 1)
    page = read_summary(make_pack())
    assert "the 1 longest of 2" in page and "Travel" in page and "Leave" not in page


def test_its_reports_are_those_that_can_be_exported_alone(scene):
    contents = make_pack(*FIRST_HALF, "--class", "policy")

    period = {"from_": date(2026, 1, 1), "to": date(2026, 6, 30)}
    for name, days in {"register": {"as_of": period["to"]}, "reviews": period, "lapses": period}.items():
        assert contents[f"{name}.csv"] == b"\xef\xbb\xbf" + exported(name, "csv", doc_class="policy", **days)
        cover, sheet = load_workbook(io.BytesIO(contents[f"{name}.xlsx"]))
        alone = load_workbook(io.BytesIO(exported(name, "xlsx", doc_class="policy", **days)))
        assert list(sheet.values) == list(alone[sheet.title].values)
        assert dict(cover.values)["Filters"] == dict(alone["Cover"].values)["Filters"]
    assert not any(b"Deploying" in content for content in members(contents["history.zip"]).values())


def test_what_happens_while_it_streams_is_in_none_of_its_files(scene):
    options = export.PackOptions(from_=date(2026, 1, 1), to=TODAY.date())
    file = export.export_pack(options, actor=OPERATOR)
    reviews.review("travel", "still_current", actor=OPERATOR)
    rename(leave="holidays")

    contents = members(b"".join(file.chunks))

    assert "travel" not in [row["document"] for row in table(contents["reviews.csv"])]
    assert [row["id"] for row in table(contents["register.csv"]) if row["overdue"] == "true"] == ["travel"]
    assert "The pack holds" in verify(contents)


def test_an_id_that_changes_while_the_reports_are_read_gives_no_pack(scene, monkeypatch):
    cache_rows = export.cache_rows

    def rename_and_cache_rows(report, *arguments):
        if report.name == "reviews":
            rename(leave="holidays")
        return cache_rows(report, *arguments)

    monkeypatch.setattr(export, "cache_rows", rename_and_cache_rows)
    assert "Ask for it again" in attest("export", "pack", *FIRST_HALF, "--output", "pack.zip", status=1).stderr
    assert not Path("pack.zip").exists()


def test_the_bundle_holds_reviews_recorded_later_under_another_class_or_id_and_their_withdrawals(scene):
    editing.edit("gifts", actor=OPERATOR, given_class="runbook")
    rename(gifts="presents")
    import_table("more.csv", "id,reviewed_at,outcome\npresents,2026-06-01,still_current\n")
    withdrawn = make.stored("presents").last_review
    withdrawals.withdraw("presents", withdrawn, actor=OPERATOR)
    rename(presents="deploy", deploy="presents")
    rename(leave="gifts")

    contents = make_pack(*FIRST_HALF, "--class", "policy")

    assert [(row["document"], row["former_id"], row["timing"]) for row in table(contents["reviews.csv"])] == [
        ("deploy", "gifts", "on_time"),
        ("deploy", "presents", "withdrawn"),
        ("gifts", "leave", "late"),
    ]
    events = bundled_events(contents)
    assert [event["subject"] for event in events if event["kind"] == "withdrawal"] == [str(withdrawn)]
    assert [event["after"]["id"] for event in events if event["kind"] == "id_changed"] == [
        "presents",
        "deploy",
        "gifts",
    ]
    assert "The 3 reviews in reviews.csv" in verify(contents)


def test_a_corrected_review_verifies(time_machine, tmp_path):
    time_machine.move_to(TODAY)
    import_table("register.csv", "id,owner,reviewed_at,version\npage,ada@example.org,2026-02-11,wrong\n")
    review = Review.objects.get()
    with writing(OPERATOR) as write:
        versions = {"before": {"version": "wrong"}, "after": {"version": "right"}}
        write.record("correction", subject=str(review.pk), document="page", reviewed_by="Eve", **versions)
        Review.objects.update(version="right", reviewer="Eve")

    contents = make_pack()

    assert [(row["version"], row["reviewer"]) for row in table(contents["reviews.csv"])] == [("right", "Eve")]
    verify(contents)


def test_users_text_stays_text(time_machine):
    time_machine.move_to(TODAY)
    title = '=1+1 <script>alert(1)</script>, "ß"\u2028'
    import_table("register.jsonl", json.dumps({"id": "-a", "title": title, "reviewed_at": "2025-01-15"}))
    reviews.review("-a", "still_current", actor=make.person("root@example.org", "admin", name="=Root").acting())

    contents = make_pack("--from", "2026-01-01", "--to", "2026-10-05")

    assert b"<script" not in contents["summary.html"] and "=1+1 <script>alert(1)" in read_summary(contents)
    (row,) = table(contents["reviews.csv"])
    assert (row["document"], row["title"][:5], row["reviewer_name"]) == ("'-a", "'=1+1", "'=Root")
    for name in ("register", "reviews", "lapses"):
        _, sheet = load_workbook(io.BytesIO(contents[f"{name}.xlsx"]))
        assert "f" not in {cell.data_type for cell in sheet[2]}
    verify(contents)


def test_a_period_that_is_not_over_is_covered_only_up_to_now(scene):
    result = attest("export", "pack", "--from", "2026-01-01", "--to", "2027-12-31", "--output", "pack.zip")
    contents = members(Path("pack.zip").read_bytes())

    warning = "The period up to 2027-12-31 is not over. This pack covers it only until 2026-10-05 12:00."
    assert warning in result.stderr and warning in read_summary(contents)
    assert [row["status"] for row in table(contents["register.csv"])] == ["current", "current", "current", "lapsed"]
    assert "2026-01-01 to 2026-10-05" in verify(contents)


def test_an_empty_register_is_not_passed_off_as_a_clean_one(time_machine):
    time_machine.move_to(TODAY)
    contents = make_pack()
    assert "The register had no documents" in read_summary(contents)
    verify(contents)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--from 2026-01-01", "Missing option '--to'"),
        ("--from 2026-02-01 --to 2026-01-01", "ends before it begins"),
        ("--from 2027-02-01 --to 2027-01-01", "ends before it begins"),
        ("--from 2026-10-06 --to 2026-12-31", "has not begun"),
        ("--from 0001-01-01 --to 2026-01-01", "between the years"),
        ("--from 2026-01-01 --to 2026-06-30 --class policies", "Did you mean 'policy'?"),
    ],
)
def test_a_mistake_is_named_and_logs_no_export(scene, arguments, named):
    result = attest("export", "pack", *arguments.split(), "--output", "pack.zip", status=None)
    assert result.exit_code and named in result.stderr
    assert not LogEntry.objects.filter(kind="export").exists() and not Path("pack.zip").exists()


def test_more_rows_than_a_sheet_holds_are_refused(scene, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    assert "Choose a class" in attest("export", "pack", *FIRST_HALF, "--output", "pack.zip", status=1).stderr


def test_the_exports_page_opens_on_the_pack(scene):
    client = make.signed_in(make.person("iris@example.org", "auditor"))
    page = client.get("/exports").text
    assert "Download the pack" in page and 'value="2025-10-06"' in page and 'value="2026-10-05"' in page

    period = {"from": "2026-01-01", "to": "2026-06-30"}
    assert "Did you mean" in client.post("/exports", period | {"doc_class": "policies"}).text
    response = client.post("/exports", period)
    assert 'filename="attest-pack-2026-01-01-to-2026-06-30.zip"' in response["Content-Disposition"]
    assert "'iris@example.org' exported it" in verify(members(response.getvalue()))


def test_rest_gives_the_pack_and_logs_it(scene):
    client = make.api("history:read", user=make.person("iris@example.org", "auditor"))
    size = head().length

    response = client.get("/api/v1/exports/pack", {"from": "2026-01-01", "to": "2026-06-30", "doc_class": "policy"})

    (event,) = LogEntry.objects.filter(kind="export").events()
    assert (event.subject, event.actor, event.via, event.after["log_size"]) == ("pack", "iris@example.org", "api", size)
    assert "the class 'policy'" in verify(members(response.getvalue()))
    refused = client.get("/api/v1/exports/pack", {"from": "2026-01-01"})
    assert (refused.status_code, refused.json()["field"]) == (400, "to")


@pytest.mark.parametrize("seed", range(5))
def test_the_pack_of_a_random_history_verifies(seed, tmp_path, time_machine, settings):
    settings.TIME_ZONE = ZONES[seed % len(ZONES)]
    settings.ZONE = ZoneInfo(settings.TIME_ZONE)
    company = Company(seed, tmp_path, time_machine, settings.ZONE)
    company.live(days=8)

    for last_day in (company.today, START + timedelta(company.random.randrange(-60, 100))):
        first_day = min(last_day, company.today) - timedelta(company.random.randrange(200))
        doc_class = company.random.choice(["", *(row["doc_class"] for row in company.rows.values())])
        assert "The pack holds" in verify(make_pack("--from", first_day, "--to", last_day, "--class", doc_class))
