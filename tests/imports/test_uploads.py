import io
import re
from datetime import date, timedelta

import openpyxl
import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from attest.core.clock import clock
from attest.documents import policies
from attest.documents.actions import editing
from attest.documents.models import Document
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.history.models import LogEntry
from attest.imports import tasks
from attest.imports.models import Upload, UploadChunk
from attest.imports.readers.tables.table import MAX_TABLE_BYTES
from attest.imports.uploads import actions as uploads
from tests import make
from tests.connectors import tenants
from tests.connectors.steps import connect, documents
from tests.imports.uploading import Preview, workbook

REGISTER = "ID,Title,Owner,Last reviewed\nA,VPN,Ada Example,2025-02-01\nB,Leave,People team,2025-02-30\n"


@pytest.fixture
def admin(db):
    return make.signed_in(make.admin())


def test_a_preview_shows_changes_and_problems_and_saves_nothing(admin):
    make.document("A", title="Old title")
    before = head()
    page = Preview(admin, REGISTER).page.text
    for words in ("<strong>1</strong>to add", "<del>Old title</del> → <ins>VPN</ins>", "<td>3</td>", "2025-02-30"):
        assert words in page
    assert head() == before


def test_confirming_imports_as_the_admin_and_drops_the_file(admin):
    page = Preview(admin, REGISTER).confirm()
    assert "register.csv is imported: 2 added; 1 review; 1 problem." in page and "Go to triage" in page
    assert LogEntry.objects.filter(kind="import").events()[0].actor == "root@example.org"
    assert (set(documents()), UploadChunk.objects.count()) == ({"A", "B"}, 0)


def test_columns_can_be_chosen_where_none_is_recognised(admin):
    preview = Preview(admin, "Nr;Dokument;Geprüft\n7;Reisen;25.04.2025\n")
    assert "needs a column" in preview.page.text and 'name="confirm"' not in preview.page.text
    assert "An earlier column is read as this too" in preview.send(Nr="id", Dokument="id")
    preview.send(Dokument="title", Geprüft="reviewed_at")
    preview.confirm()
    assert (make.stored("7").title, make.stored("7").reviewed_at.date()) == ("Reisen", date(2025, 4, 25))


def test_a_choice_changed_since_the_preview_is_previewed_before_it_is_imported(admin):
    preview = Preview(admin, REGISTER)
    assert "Look again" in preview.confirm(Title="")
    assert not documents()
    preview.confirm()
    assert documents()["A"].title == ""


def test_ambiguous_dates_ask_for_their_order_on_the_page(admin):
    preview = Preview(admin, "id,reviewed\nA,03/04/2025\n")
    assert "Say which with “Order of dates”" in preview.page.text
    preview.send(**{"Order of dates": "dmy"})
    preview.confirm()
    assert documents()["A"].reviewed_at.month == 4


def test_a_file_that_cannot_be_read_says_why_and_another_encoding_can_be_chosen(admin):
    preview = Preview(admin, "id,title\nA,Отпуск\n".encode("cp1251"))
    assert "cannot be read as utf-8" in preview.send(Encoding="utf-8")
    preview.send(Encoding="cp1251")
    preview.confirm()
    assert documents()["A"].title == "Отпуск"


def test_names_are_matched_to_people_only_where_one_fits_and_choices_are_remembered(admin):
    make.person("jan.muller@example.org")
    for address in ("kim@example.org", "kim2@example.org"):
        make.person(address, name="Kim Lee")
    table = 'id,owner\nA,"Müller, Jan"\nB,Kim Lee\nC,Legal\nD,#platform\n'
    preview = Preview(admin, table)
    offered = {owner.name.text: owner.name.suggested_owner for owner in preview.page.context["form"].owners}
    assert offered == {"müller, jan": "jan.muller@example.org", "kim lee": "", "legal": ""}
    preview.confirm(**{"kim lee": "Kim2@example.org"})
    owners = ["jan.muller@example.org", "kim2@example.org", "legal", "#platform"]
    assert [documents()[key].owner for key in "ABCD"] == owners
    assert "0 added, 4 unchanged" in Preview(admin, table).confirm()


def test_a_complete_table_shows_what_would_leave(admin):
    Preview(admin, "id\nA\nB\n").confirm()
    preview = Preview(admin, "id\nA\n")
    assert "<strong>1</strong>to leave" in preview.send(complete="on")
    preview.confirm()
    assert set(documents()) == {"A"}


def test_past_reviews_come_in_as_imported_history(admin):
    make.document("A")
    table = "Document,Date,Reviewer,Outcome\nA,2023-05-01,Bo,still current\nA,2024-05-01,Cy,still current\n"
    assert "2 reviews" in Preview(admin, table, "reviews.csv").confirm()
    logged = LogEntry.objects.filter(kind="review").order_by("position").events()
    assert [(event.via, event.reviewed_by) for event in logged] == [("import", "Bo"), ("import", "Cy")]


def test_a_table_cannot_take_a_connected_sources_name(admin, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    with tenants.Cloud() as cloud:
        connect(cloud)
    assert "Give the table another" in Preview(admin, REGISTER).send(source="wiki")


def test_a_file_is_stored_in_chunks_for_its_uploader_alone_until_discarded_or_a_day_old(admin, monkeypatch, settings):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 10)
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    abandoned = Preview(admin, REGISTER)
    discarded = Preview(admin, REGISTER)
    assert "<strong>2</strong>to add" in abandoned.page.text and UploadChunk.objects.count() > 10
    assert make.signed_in(make.admin("other@example.org")).get(abandoned.path).status_code == 404
    discarded.send(discard="")
    tasks.drop_abandoned_uploads()
    assert Upload.objects.count() == 1
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        tasks.drop_abandoned_uploads()
    assert not UploadChunk.objects.exists()


def test_an_upload_needs_its_csrf_token_and_one_past_the_limit_is_refused_unread(admin):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = admin.cookies
    strict.get("/sources/upload")
    assert strict.post("/sources/upload", {"table": SimpleUploadedFile("a.csv", b"id\nA")}).status_code == 403
    # The test client's stream fails if it is read past its end.
    refused = strict.post("/sources/upload", {}, CONTENT_LENGTH=str(MAX_TABLE_BYTES + 1_000_000))
    assert (refused.status_code, "limit of 512 MiB" in refused.text) == (413, True)


@pytest.mark.parametrize(
    "content", [b"%PDF-1.7\n\x00\xff\x81\x9d", b"PK\x03\x04broken", b"\n\n", b"id,ti\x00tle\na\x00,b"]
)
def test_a_file_that_is_no_table_gets_a_page(admin, content):
    assert Preview(admin, content).page.status_code == 200


def test_the_preview_gives_each_row_the_owner_status_and_due_date_that_it_then_has(admin):
    make.document("J", url="https://wiki.example.org/j", owner="kim@example.org", review_interval="2 years")
    header = "id,title,url,owner,reviewed,next review,state\n"
    first = header + "A,Kept,,ada@example.org,2020-01-01,,\nB,Moved,,Legal,2020-01-01,2099-01-01,\n"
    Preview(admin, first).confirm()
    editing.edit("A", owner="chosen@example.org", actor=OPERATOR)

    rows = "C,New,,,,,approved\nX,Joined,https://wiki.example.org/j,,2021-03-01,,\n"
    rows += ",No id,,,,,\nD,Old,,,2020-01-01,,retired\n"
    preview = Preview(admin, first.replace("2099", "2098") + rows)
    shown = preview.page.context["results"]
    assert [row.kind for row in shown] == ["unchanged", "updated", "added", "updated", "left_out", "added"]
    assert (shown[0].document.owner, shown[1].due_on, shown[1].is_orphan) == (
        "chosen@example.org",
        date(2098, 1, 1),
        True,
    )

    preview.confirm()
    for row in shown:
        if row.document:
            stored = Document.objects.get(public_id=row.document.id)
            status = policies.current().status(make.stored(stored.public_id), clock())
            assert (row.document.owner, row.status) == (make.stored(stored.public_id).owner, status)
            assert row.due_on == (None if status == "retired" else stored.due_on)


def test_the_sheet_and_the_header_row_can_be_chosen_and_a_new_sheet_finds_its_own_header(admin):
    book = workbook(
        Index=[["id", "title"], ["I-1", "Index"]], Mine=[["Ours"], ["id", "title"], ["Nr", "Was"], ["7", "Reisen"]]
    )
    preview = Preview(admin, book, "book.xlsx")
    preview.send(**{"Headings are in": "2"})
    preview.send(**{"Headings are in": "1"})
    preview.send(Sheet="Mine")
    assert preview.page.context["table"].header_row == 2
    preview.send(**{"Headings are in": "3"})
    assert "<td>4</td><td>7</td><td>Reisen</td>" in preview.page.text
    preview.send(Nr="id", Was="title")
    preview.confirm()
    assert {key: document.title for key, document in documents().items()} == {"7": "Reisen"}


def test_ids_of_another_table_ask_for_a_prefix_which_is_then_kept(admin):
    Preview(admin, "id,title\n1,Leave\n2,Pay\n", "hr.csv").confirm()
    preview = Preview(admin, "id,title\n1,VPN\n2,Laptops\n", "it.csv")
    assert "Prefix for IDs" in preview.page.text and 'name="confirm"' not in preview.page.text
    preview.send(**{"Prefix for IDs": "IT-"})
    preview.confirm()
    assert (
        "it 2.csv is imported: 0 added, 2 unchanged"
        in Preview(admin, "id,title\n1,VPN\n2,Laptops\n", "it 2.csv").confirm()
    )
    assert set(documents()) == {"1", "2", "IT-1", "IT-2"}


def test_the_box_for_attest_toml_applies_at_once_and_is_remembered(admin):
    table = "id,title,Stand,Boss\nA,VPN,frozen,AL\n"
    preview = Preview(admin, table)
    assert "Line 2" in preview.send(config="[keys]\r\nStand = 'sate'") and 'name="confirm"' not in preview.page.text
    config = "[keys]\r\nStand = 'approval_state'\r\nBoss = 'owner'\r\n"
    config += "[states]\r\nfrozen = 'retired'\r\n[owners]\r\nAL = 'ada@example.org'"
    preview.send(config=config)
    preview.confirm()
    Preview(admin, table + "A,VPN,frozen,AL\nB,Wifi,frozen,AL\n", "next.csv").confirm()
    assert (documents()["B"].owner, documents()["B"].approval_state) == ("ada@example.org", "retired")
    assert LogEntry.objects.filter(kind="source_changed").count() == 1


@pytest.mark.parametrize(
    "content",
    [
        "id,reviewed\nA,03/04/2025\n",
        "id,title\nA,Café\n".encode("cp1252"),
        "id,title\nA,Отпуск\n".encode("cp1251"),
        "id,title\n1,Other\n",
        "Nr,Was\n1,x\n",
        "id,Review date,Signed off\nA,2025-01-01,2025-01-02\n",
        "id,Last reviewed,Date reviewed\nA,2025-01-01,2024-01-01\n",
        workbook(One=[["id"], ["A"]], Two=[["id"], ["B"]]),
    ],
    ids=range(8),
)
def test_no_message_names_an_option_of_the_command(admin, content):
    Preview(admin, "id,title\n1,Leave\n", "hr.csv").confirm()
    assert not re.search(r"--\w", Preview(admin, content).page.text)


@pytest.mark.parametrize(
    "fields",
    [
        {"source": "a\0\tb"},
        {"source": ""},
        {"header_row": "99"},
        {"header_row": "x"},
        {"sheet": "None"},
        {"encoding": "x"},
    ],
)
def test_a_choice_that_the_page_never_offered_is_an_error_on_it(admin, fields):
    preview = Preview(admin, REGISTER)
    assert 'role="alert"' in preview.send(**fields) and 'name="confirm"' not in preview.page.text


def messy_workbook():
    book = openpyxl.Workbook()
    book.active.append(["How to use this register"])
    sheet = book.create_sheet("Policies")
    for row in (
        ["Policy register 2025"],
        [],
        ["Ref", "Policy name", "Accountable", "LAST REVIEWED ", "Review cycle (months)", "Status", "Cost centre"],
        ["POL-1", "Travel and expenses", "Ada Example", date(2023, 4, 25), 12, "Approved", 4100],
        [],
        ["POL-2", "Remote access <script>", "Bo Sample", "25/04/2023", 6, "Final", 4200],
        ["POL-3", "Parental leave", "People team", "TBD", 24, "Draft", 4300],
    ):
        sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_in_a_browser_a_messy_workbook_reaches_its_owners_queue(visit):
    ada = make.person("ada@example.org", name="Ada Example")
    page = visit(make.admin(), "/sources", java_script_enabled=False)
    page.get_by_role("link", name="Upload a table").last.click()
    page.get_by_label("Table").set_input_files({"name": "Policies.xlsx", "mimeType": "", "buffer": messy_workbook()})
    page.get_by_role("button", name="Preview").click()
    assert "7\tLAST REVIEWED\tTBD" in page.get_by_role("row").filter(has_text="TBD").last.inner_text()
    page.get_by_label("Accountable", exact=True).select_option(label="Owner")
    page.get_by_role("button", name="Update the preview").click()
    assert page.get_by_label("Ada Example").input_value() == "ada@example.org"
    page.get_by_label("Bo Sample").fill("bo@example.org")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_label("bo@example.org, as typed").check()
    page.get_by_role("button", name="Preview with these answers").click()
    result = page.get_by_role("row").filter(has_text="POL-2").filter(has_text="Added").inner_text()
    assert "bo@example.org\tLapsed\t25 Oct 2023" in result
    page.get_by_role("button", name="Import").dblclick()
    assert page.get_by_role("status").inner_text() == "It is about to start."
    tasks.import_confirmed_uploads()
    page.wait_for_url("**/sources/source?*")
    assert "3 added; 2 reviews; 1 problem" in page.get_by_role("status").inner_text()
    page.get_by_role("link", name="Go to triage").click()
    assert page.get_by_role("heading", level=1).inner_text() == "Triage"
    assert (documents()["POL-2"].owner, documents()["POL-2"].title) == ("bo@example.org", "Remote access <script>")
    assert "Travel and expenses" in visit(ada).locator("main").inner_text()
