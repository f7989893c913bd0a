import io
import zipfile
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from attest.core.errors import Refused, TooLarge
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.files import read_table
from attest.imports.readers.tables.listings import list_documents
from attest.imports.readers.tables.table import MAX_TABLE_BYTES
from tests.importing import day, write

CLEAN = 'id,title,owner,reviewed_at\n007,Café für Außendienst,ada@example.org,2024-05-19\nb,"B, C",,2024-04-03\n'


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None, mapping=None, complete=False, **options):
        table = read_table(write(tmp_path / "table", content), encoding=encoding)
        return list_documents(table, ReadOptions(**options), mapping, complete)

    return read


def comparable_records(listing):
    assert not listing.problems
    return [replace(record, line=0, silent=()) for record in listing.records]


def workbook(**sheets):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            for number, line in lines.items() if isinstance(lines, dict) else enumerate(lines):
                sheet.write_row(number, 0, line)
    return data.getvalue()


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").replace("B\t C", "B, C").replace("\n", "\r\n").encode("utf-16"),
    "totals": CLEAN + "Total,2,,\n",
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaced": CLEAN.replace(",", ", ").replace("B,  C", "B, C") + "\n  \n,,,\n",
    "German Excel": (
        "sep=;\r\nRegister 2024;;;\r\nOwner;Quality;;\r\n;;;\r\nDocument ID;Name;Document Owner;Last Reviewed\r\n"
        "007;Café für Außendienst; Ada@Example.org ;19.05.2024\r\n;;;\r\nb;B, C;;03.04.2024\r\n"
    ).encode("cp1252"),
    "JSON Lines": (
        '{"id": "007", "title": "Café für Außendienst", "owner": ["ada@example.org"], "reviewed_at": "2024-05-19"}\n\n'
        '{"ID": "b", "title": "B, C", "owner": null, "reviewed_at": "2024-04-03T00:00:00Z"}'
    ),
    "workbook": workbook(
        Cover=[["Title", "Our register"]],
        Register=[
            ["Register"],
            [],
            ["ID", "Title", "Owner", "Last reviewed"],
            ["007", "Café für Außendienst", "ada@example.org", date(2024, 5, 19)],
            [],
            ["b", "B, C", None, "3 April 2024"],
        ],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, form):
    assert comparable_records(read(SAVED[form])) == comparable_records(read(CLEAN))
    assert comparable_records(read(CLEAN))[0].id == "007"


def test_another_encoding_can_be_named(read):
    assert read("id,title\na,Политика".encode("cp1251"), "cp1251").records[0].title == "Политика"


def test_numeric_ids_stay_as_typed(read):
    assert [record.id for record in read('{"id": 1.10}\n{"id": 7}').records] == ["1.10", "7"]
    assert read(workbook(Sheet=[["id"], [7]])).records[0].id == "7"


def test_an_owner_object_is_its_address(read):
    (record,) = read('{"id": "a", "owner": {"name": "Ada", "email": "ada@example.org"}}').records
    assert (record.owner, record.delegates) == ("ada@example.org", ())


def test_a_link_in_a_workbook_is_read_from_behind_its_text(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["Title", "Link"])
        sheet.write(2, 1, "VPN")
        sheet.write_url(2, 2, "https://example.org/vpn", string="Open")
    assert read(data.getvalue()).records[0].id == "https://example.org/vpn"


def test_dates_that_could_be_either_way_round_are_never_guessed(read):
    table = "id,Last reviewed\na,03/04/2026\nb,05/06/2026\n"
    listing = read(table)
    assert [record.reviewed_at for record in listing.records] == [None, None]
    assert "table:2: Last reviewed '03/04/2026'" in str(listing.problems[0])
    assert "--date-order" in str(listing.problems[1])
    assert read(table, date_order="mdy").records[0].reviewed_at == day("2026-03-04")
    assert read(table + "c,25/04/2026").records[0].reviewed_at == day("2026-04-03")


def test_each_bad_value_is_listed_with_its_line_and_says_nothing(read):
    listing = read('id,title,status,reviewed_at\na,"Two\nlines",,TBD\nb,B,unheard of,TBD\n,No id,,\n')
    assert [(problem.line, problem.field, problem.value) for problem in listing.problems] == [
        (2, "reviewed_at", "TBD"),
        (4, "status", "unheard of"),
        (4, "reviewed_at", "TBD"),
        (5, "id", ""),
    ]
    assert {"approval_state", "reviewed_at", "owner"} <= set(listing.records[1].silent)


@pytest.mark.parametrize("table", ["id,title\na,A\nb,B, C\n", 'id,title\na,A\nb,"B\nc,C\n', '{"id":"a"}\n\n{"id":"b'])
def test_a_broken_row_is_listed_and_makes_the_listing_incomplete(read, table):
    listing = read(table, complete=True)
    assert ([record.id for record in listing.records], listing.problems[0].line, listing.complete) == (["a"], 3, False)


def test_a_url_serves_as_the_id_and_other_columns_are_named(read):
    listing = read("Document,Link,Colour,Review date\nVPN,https://example.org/vpn,red,2024-01-01\n")
    assert (listing.records[0].id, listing.records[0].title) == ("https://example.org/vpn", "VPN")
    assert listing.notes[0] == "Ignored columns: Colour, Review date."
    assert listing.problems[0].field == "Review date"


def test_an_empty_file_is_refused(read):
    with pytest.raises(Refused, match="is empty"):
        read("\n")


def test_columns_can_be_chosen(read):
    with pytest.raises(Refused, match="Nummer, Titel"):
        read("Nummer;Titel\n1;Eins\n")
    assert read("Nummer;Titel\n1;Eins\n", mapping={"id": 0, "title": 1}).records[0].title == "Eins"


@pytest.mark.parametrize("number", ["12", "12.0"])
def test_a_heading_gives_its_unit_to_bare_numbers(read, number):
    assert read(f"id,Review cycle (months)\na,{number}\n").records[0].review_interval == "12 months"


def test_the_next_review_gives_an_interval_or_asks_for_the_first(read):
    listing = read("id,reviewed_at,Next review\na,2024-08-31,2025-02-28\nb,,2025-01-01\nc,2024-01-01,2023-01-01\n")
    a, b, c = listing.records
    assert (a.review_interval, b.first_review_on, c.review_interval) == ("6 months", date(2025, 1, 1), "")
    assert [problem.line for problem in listing.problems] == [4]


def test_successors_are_split_unless_the_cell_is_an_id(read):
    records = read('id,superseded_by\na,"b, c"\nb,"x, y"\n"x, y",\n').records
    assert [record.superseded_by for record in records] == [("b", "c"), ("x, y",), ()]


def test_a_formula_guard_is_taken_off(read):
    titles = [record.title for record in read("id,title\na,'=SUM(A1)\nb,''-1\nc,'Tis\n").records]
    assert titles == ["=SUM(A1)", "'-1", "'Tis"]


class TestLimits:
    def test_a_file_that_is_too_large_is_not_read(self, tmp_path):
        with (path := tmp_path / "large.csv").open("wb") as file:
            file.truncate(MAX_TABLE_BYTES + 1)
        with pytest.raises(TooLarge, match="512 MiB"):
            read_table(path)

    @pytest.mark.parametrize(("header", "row"), [("id\n", "a\n\n"), ("", '{"id": "a"}\n\n')])
    def test_too_many_rows_are_refused(self, read, monkeypatch, header, row):
        monkeypatch.setattr("attest.imports.readers.tables.lines.MAX_DOCUMENTS", 3)
        assert len(read(header + row * 3).records) == 3
        with pytest.raises(TooLarge, match="limit of 3"):
            read(header + row * 4)

    def test_a_workbook_that_unpacks_to_too_much_is_refused_even_if_it_says_otherwise(self, read, monkeypatch):
        monkeypatch.setattr("attest.imports.readers.tables.workbook_archives.MAX_TABLE_BYTES", 1 << 20)
        for declared, message in ((2 << 20, "unpacks to more"), (10, "cannot be read")):
            with zipfile.ZipFile(data := io.BytesIO(SAVED["workbook"]), "a", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("xl/padding.xml", " " * (2 << 20))
                archive.getinfo("xl/padding.xml").file_size = declared
            with pytest.raises(Refused, match=message):
                read(data.getvalue())

    def test_a_cell_far_from_the_others_is_refused_before_it_costs_memory(self, read):
        with pytest.raises(TooLarge, match="cells"):
            read(workbook(Sheet={0: ["id"], 1_000_000: [None] * 16_000 + ["far"]}))


@settings(max_examples=300)
@given(
    form=st.sampled_from([*SAVED]),
    edits=st.lists(st.tuples(st.floats(0, 1), st.sampled_from([b"", b'"', b"\n", b",", b"\0", b"\xff", b"[", b"{"]))),
)
def test_no_damage_crashes_the_reader(read, form, edits):
    data = bytearray(SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode())
    for place, replacement in edits:
        data[(at := int(place * len(data))) : at + 1] = replacement
    try:
        assert all(record.id for record in read(bytes(data)).records)
    except Refused as error:
        assert str(error)
