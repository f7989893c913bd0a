"""Registers as offices keep them: each row and column is read as a person would read it, or is named."""

import io
import json
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from attest.core.errors import Refused
from attest.imports.readers.config import parse_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.tables.files import read_table
from attest.imports.readers.tables.listings import list_documents
from tests.importing import day, write
from tests.imports.test_tables import workbook

NOW = day("2027-01-02 12:00")
HEADER = ["No.", "Policy", "Lead", "Checked", "Renewal"]
ROWS = [
    ["1", "Parking", "ada@example.org", "2026-03-01", "2027-03-01"],
    ["2", "Template", "bo@example.org", "2026-04-01", "2027-04-01"],
]


@pytest.fixture
def read(tmp_path):
    def read(content, config="", mapping=None, sheet=None, header_row=None, complete=False, **options):
        config = parse_config(config)
        table = read_table(write(tmp_path / "table", content), sheet=sheet, header_row=header_row, config=config)
        return list_documents(table, ReadOptions(now=NOW, config=config, **options), mapping, complete)

    return read


def as_csv(rows):
    return "".join(",".join(row) + "\n" for row in rows)


def as_workbook(rows):
    return workbook(Sheet=rows)


def build_workbook(rows, finish):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        finish(sheet)
    return data.getvalue()


def collect(listing, field):
    return [getattr(record, field) for record in listing.records]


class TestHeaderAndSheet:
    @pytest.mark.parametrize("save", [as_csv, as_workbook])
    @pytest.mark.parametrize(
        "above",
        [
            [],
            [["Policy register"], ["Owner:", "Ada"], []],
            [["Document ID", "REG-1"], ["Title", "Our register"]],
            [["Reference:", "REG", "Owner:", "Ada", "Status:", "Final", "Title:", "Register", "Version:", "C"]],
        ],
    )
    def test_the_header_is_found_below_a_title_block(self, read, save, above):
        listing = read(save([*above, HEADER, *ROWS]))
        assert collect(listing, "title") == ["Parking", "Template"]
        assert collect(listing, "due_on") == [date(2027, 3, 1), date(2027, 4, 1)]

    def test_a_data_cell_that_is_a_known_heading_makes_no_header(self, read):
        table = "Nummer,Art\na,Regel\nb,Template\nc,Regel\n"
        assert collect(read(table, mapping={"id": 0}), "id") == ["a", "b", "c"]

    def test_headings_from_the_config_find_the_header(self, read):
        table = "Name,Our register\nNummer,Titel\n1,Eins\n"
        assert collect(read(table, '[keys]\nNummer = "id"\nTitel = "title"'), "title") == ["Eins"]

    def test_a_change_log_is_not_the_register_unless_it_is_chosen(self, read):
        log = [["Document", "Version", "Status", "Owner", "Type", "Updated"], ["Register", "2", "Final"]]
        data = workbook(**{"Change log": log, "Policies": [HEADER, *ROWS]})
        assert collect(read(data), "id") == ["1", "2"]
        assert "Change log" in read(data).notes[0]
        assert collect(read(data, sheet="change log"), "id") == ["Register"]
        with pytest.raises(Refused, match="It has: Change log, Policies"):
            read(data, sheet="Polices")

    @pytest.mark.parametrize("save", [as_csv, as_workbook])
    def test_the_header_row_can_be_chosen(self, read, save, tmp_path):
        data = save([["id", "title", "owner"], *[[]] * 38, ["Ref", "Name"], ["a", "Parking"]])
        assert collect(read(data, header_row=40), "title") == ["Parking"]
        table = read_table(tmp_path / "table", header_row=40)
        assert (table.header_row, len(table.top_rows), table.top_rows[0].cells[0]) == (40, 30, "id")
        for empty_row in (2, 99):
            with pytest.raises(Refused, match=f"Row {empty_row} of table is empty"):
                read(data, header_row=empty_row)

    def test_titles_can_serve_as_ids(self, read):
        table = "Policy name,Owner\nParking,ada@example.org\n"
        with pytest.raises(Refused, match='"Policy name" = "id"'):
            read(table)
        (record,) = read(table, '[keys]\n"Policy name" = "id"').records
        assert (record.id, record.title) == ("Parking", "Parking")

    @pytest.mark.parametrize("indent", [None, 2])
    def test_a_json_list_may_be_wrapped(self, read, indent):
        text = json.dumps({"count": 2, "policies": [{"id": "a"}, {"id": "b"}]}, indent=indent)
        assert collect(read(text), "id") == ["a", "b"]


class TestRemarks:
    @pytest.mark.parametrize("save", [as_csv, as_workbook])
    @pytest.mark.parametrize("footnote", [["* Agreed by the board"], ["Note: see Ada", " or Bo"], ["Signed:", "Ada"]])
    def test_sections_and_footnotes_are_named(self, read, save, footnote):
        listing = read(
            save([HEADER, ["Estates", "", "", "", ""], ROWS[0], ["2. People"], ROWS[1], footnote]), complete=True
        )
        assert (collect(listing, "id"), listing.problems, listing.complete) == (["1", "2"], [], True)
        assert "line 2 “Estates”, line 4 “2. People”, line 6" in listing.notes[0]

    def test_a_row_with_only_its_id_is_a_document(self, read):
        assert collect(read(as_csv([HEADER, *ROWS, ["3", "", "", "", ""]])), "id") == ["1", "2", "3"]
        assert collect(read("id,title,owner\nSick pay,,\nLeave,,\nCar hire,,\n"), "id") == [
            "Sick pay",
            "Leave",
            "Car hire",
        ]

    def test_a_cell_merged_across_is_a_section_and_one_merged_down_serves_each_row(self, read):
        def merge(sheet):
            sheet.merge_range("A2:E2", "2026")
            sheet.merge_range("C3:C4", "cy@example.org")

        listing = read(build_workbook([HEADER, [], *ROWS], merge))
        assert (collect(listing, "id"), collect(listing, "owner")) == (["1", "2"], ["cy@example.org"] * 2)


class TestLinks:
    def test_a_column_mapped_by_hand_gives_its_targets(self, read):
        def link(sheet):
            sheet.write_url("B2", "https://example.org/#/parking", string="Open")

        data = build_workbook([["Title", "Ablage"], ["Parking"]], link)
        assert collect(read(data, mapping={"title": 0, "url": 1}), "id") == ["https://example.org/#/parking"]
        assert collect(read(data, '[keys]\nAblage = "url"'), "url") == ["https://example.org/#/parking"]

    @pytest.mark.parametrize("target", ['"https://example.org/a"', '"https://example.org/" & A2'])
    def test_a_formula_gives_its_target(self, read, target):
        formula = f'=HYPERLINK({target}, "Open")'
        quoted = formula.replace('"', '""')
        for data in (as_workbook([["ID", "Link"], ["a", formula]]), f'ID,Link\na,"{quoted}"\n'):
            assert collect(read(data), "url") == ["https://example.org/a"]

    def test_linked_titles_give_the_urls(self, read):
        listing = read(
            as_workbook([["ID", "Title"], ["a", '=HYPERLINK("https://example.org/a","Parking")'], ["b", "B"]])
        )
        assert (collect(listing, "title"), collect(listing, "url")) == (["Parking", "B"], ["https://example.org/a", ""])

    @pytest.mark.parametrize("text", ["Open", "Open the document", "=HYPERLINK(LOWER(B9))", "#REF!"])
    def test_a_links_text_is_no_address(self, read, text):
        listing = read(f"ID,Link\na,{text}\n")
        assert (collect(listing, "url"), listing.problems[0].value) == ([""], text)

    def test_a_location_is_the_link_if_it_holds_links(self, read):
        assert collect(read("ID,Location\na,https://example.org/a\nb,\n"), "url") == ["https://example.org/a", ""]
        listing = read("ID,Location\na,Cabinet 3\n")
        assert (collect(listing, "url"), listing.problems) == ([""], [])


class TestStatus:
    @pytest.mark.parametrize(
        ("status", "reviewed", "state", "needs_changes"),
        [
            ("Under review", "2025-06-01", "approved", False),
            ("Under review", "", "draft", False),
            ("Under review", "soon", None, False),
            ("Pending approval", "2025-06-01", "draft", False),
            ("Needs changes", "2025-06-01", "approved", True),
        ],
    )
    def test_it_is_read_with_the_last_review(self, read, status, reviewed, state, needs_changes):
        (record,) = read(f"ID,Status,Last reviewed\na,{status},{reviewed}\n").records
        assert (record.approval_state, record.needs_changes) == (state, needs_changes)

    def test_the_config_has_the_last_word(self, read):
        table = "ID,Status,Last reviewed\na,Under review,2025-06-01\nb,Ratified,\n"
        assert 'Ratified = "approved"' in read(table).problems[0].message
        listing = read(table, '[states]\n"under review" = "draft"\nratified = "approved"')
        assert collect(listing, "approval_state") == ["draft", "approved"]

    def test_overdue_without_dates_asks_for_a_review(self, read):
        listing = read("ID,Status,Last reviewed\na,Overdue,\n")
        assert (collect(listing, "first_review_on"), listing.problems[0].value) == ([NOW.date()], "Overdue")

    def test_one_that_contradicts_the_dates_is_named(self, read):
        listing = read(
            "ID,Status,Last reviewed,Frequency\na,Overdue,2026-06-01,Annual\nb,Overdue,2025-06-01,Annual\n"
            "c,Overdue,2026-12-01,\nd,Current,2025-06-01,Annual\n"
        )
        assert [problem.line for problem in listing.problems] == [2, 4]
        assert "2027-06-01" in listing.problems[0].message
        assert "1 row, such as line 5" in listing.notes[0]


class TestRevisions:
    @given(st.permutations(["A,Superseded", "B,Released", "C,Released", "D,Draft"]))
    def test_the_one_in_force_wins_in_any_order(self, read, rows):
        listing = read("ID,Revision,Status\n" + "".join(f"Q-1,{row}\n" for row in rows), complete=True)
        assert (collect(listing, "version"), listing.complete) == (["C"], True)
        assert all(f"({other})" in listing.notes[0] for other in "ABD")

    @pytest.mark.parametrize(("earlier", "later"), [("1.9", "v1.10"), ("Z", "AA"), ("Rev 2", "Rev 10")])
    def test_without_states_the_latest_wins(self, read, earlier, later):
        assert collect(read(f"ID,Version\na,{later}\na,{earlier}\n"), "version") == [later]

    @pytest.mark.parametrize("rows", ["a,Pay,1\na,Pay,1", "a,Pay,1\na,Leave,2", "a,Pay,A\na,Pay,1"])
    def test_other_repeats_are_left_for_the_import_to_list(self, read, rows):
        assert collect(read(f"ID,Title,Version\n{rows}\n"), "id") == ["a", "a"]


class TestColumns:
    def test_a_review_date_is_a_problem_until_it_is_mapped(self, read):
        table = "ID,Review date\na,2026-06-01\n"
        (problem,) = read(table).problems
        assert '"Review date" = "reviewed_at"' in problem.message
        assert '"Review date" = "next_review_on"' in problem.message
        assert collect(read(table, '[keys]\nreview_date = "next_review_on"'), "due_on") == [date(2026, 6, 1)]
        ignored = read(table, '[keys]\nreview_date = "ignore"')
        assert (ignored.problems, ignored.notes) == ([], [])

    def test_two_columns_for_one_field_are_a_problem_where_they_differ(self, read):
        table = "ID,Last reviewed,Date reviewed\na,2026-06-01,1 June 2026\n"
        assert not read(table).problems
        table += "b,2026-06-01,2024-06-01\n"
        assert [(problem.line, problem.field) for problem in read(table).problems] == [(3, "Date reviewed")]
        chosen = read(table, '[keys]\n"Date reviewed" = "reviewed_at"')
        assert (chosen.problems, chosen.records[1].reviewed_at) == ([], day("2024-06-01"))

    def test_an_owners_address_is_preferred_to_their_name(self, read):
        assert collect(read("ID,Owner,Owner's e-mail\na,Ada,ada@example.org\n"), "owner") == ["ada@example.org"]

    def test_unused_columns_are_named_with_the_line_that_maps_them(self, read):
        notes = read(
            "ID,Expires,Colour,\na,2027-06-01,red,x\n", '[keys]\nExpries = "next_review_on"\nstage = "ignore"'
        ).notes
        assert notes[0] == "Ignored columns: Expires, Colour, column 4 (no heading)."
        assert 'Expires = "next_review_on"' in notes[1]
        assert notes[2:] == ["attest.toml names “Expries”, which is no column here. Is it “Expires”?"]

    def test_no_other_date_is_offered_as_a_last_review_that_the_table_has(self, read):
        assert read("ID,Last reviewed,Created\na,2026-06-01,2020-01-01\n").notes == ["Ignored columns: Created."]

    def test_a_dash_is_no_date_and_no_fault(self, read):
        listing = read("ID,Last reviewed,Next review,Frequency\na,-,N/A,–\n")
        assert (collect(listing, "reviewed_at"), listing.problems) == ([None], [])

    def test_a_small_number_without_a_unit_is_named(self, read):
        assert "12 is read as days" in read("ID,Review cycle\na,12\n").notes[0]

    def test_advice_is_in_the_words_of_the_readers_surroundings(self, read):
        remedies = Remedies(date_order="Pick an order.", column="Pick “{label}”.")
        listing = read("ID,Updated,Review date,Expires\na,03/04/2026,2026-01-01,2027-01-01\n", remedies=remedies)
        text = " ".join([*listing.notes, *map(str, listing.problems)])
        assert "Pick an order." in text
        assert "Pick “Next review”." in text
        assert "--" not in text
        assert "attest.toml" not in text


EXPORT_HEADER = "id,approval_state,reviewed_at,review_interval,status,due_on\n"


@pytest.mark.parametrize(
    ("other_row", "options"),
    [
        ("B,approved,,,never_reviewed,25/04/2027\n", {}),
        ("B,approved,25/04/2026,,current,\n", {}),
        ("", {"date_order": "dmy"}),
    ],
)
def test_an_export_that_a_spreadsheet_has_saved_keeps_its_due_dates(read, other_row, options):
    listing = read(f"{EXPORT_HEADER}A,approved,,,never_reviewed,03/04/2027\n{other_row}", **options)
    assert listing.records[0].due_on == date(2027, 4, 3)
    assert listing.problems == []


@pytest.mark.parametrize(("due_on", "cause"), [("03/04/2027", "--date-order"), ("soon", "not a date")])
def test_an_exported_due_date_that_cannot_be_read_is_named(read, due_on, cause):
    listing = read(f"{EXPORT_HEADER}A,approved,,,never_reviewed,{due_on}\n")
    [problem] = listing.problems
    assert (problem.line, problem.field, problem.value) == (2, "due_on", due_on)
    assert cause in problem.message
    assert "due_on" in listing.records[0].silent
