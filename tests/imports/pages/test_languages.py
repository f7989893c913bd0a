"""reStructuredText and AsciiDoc, and the history of a date that stands in a page's body."""

import subprocess
import sys

import pytest
import time_machine
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.imports.readers.config import NO_CONFIG
from attest.imports.readers.pages.page import hash_body, parse_page
from attest.imports.readers.pages.parts import read_words
from tests import make
from tests.importing import attest, day, events, write
from tests.repositories import Checkout, words
from tests.services import ROOT

# Each has the title VPN, an owner, a review on DATE, and the text BODY.
PAGES = {
    "comment.md": "# VPN\n\n<!--* freshness: { owner: 'ops' reviewed: 'DATE' } *-->\n\nBODY\n",
    "labels.md": "# VPN\n\n**Date:** 2024-06-01  \n**Owner:** ops  \n**Last reviewed:** DATE\n\nBODY\n",
    "table.md": "# VPN\n\n| Owner | Last reviewed |\n|-|-|\n| ops | DATE |\n\nBODY\n",
    "nested.md": "---\nowner: ops\nlast:\n  reviewed: DATE\n---\n# VPN\n\nBODY\n",
    "fields.rst": "---\nVPN\n---\n\n:Owner: ops\n:Last reviewed: DATE\n\nBODY\n",
    "header.rst": "Title: VPN\nOwner: ops\nLast-Reviewed: DATE\n\nScope\n=====\n\nBODY\n",
    "meta.rst": ".. meta::\n   :owner: ops\n   :reviewed: DATE\n\nVPN\n===\n\nBODY\n",
    "table.rst": "VPN\n===\n\n.. list-table::\n\n   * - Reviewed\n     - DATE\n   * - Owner\n     - ops\n\nBODY\n",
    "attributes.adoc": "= VPN\nAda Lovelace\n:page-owner: ops\n// :reviewed: 2024-06-01\n:reviewed: DATE\n\nBODY\n",
    "table.adoc": '= VPN\n\n[cols="1h,1"]\n|===\n| Owner\n| ops\n\n| Reviewed\n| DATE\n|===\n\nBODY\n',
    "matter.adoc": "---\nowner: ops\nreviewed: DATE\n---\n= VPN\n\nBODY\n",
}


def fill(name, reviewed="2024-06-01", body="Text."):
    return PAGES[name].replace("DATE", reviewed).replace("BODY", body)


@pytest.mark.parametrize("name", PAGES)
def test_each_form_gives_the_same_keys_and_its_date_is_no_word(read_page, name):
    found = read_page(name, fill(name).replace("\n", "\r\n"))
    assert (found.title, found.owner, found.reviewed_at) == ("VPN", "ops", day("2024-06-01"))

    texts = (fill(name), fill(name, reviewed="1 July 2025"), fill(name, body="Other."))
    first, redated, edited = (read_words(name, text, NO_CONFIG).fingerprint for text in texts)
    assert first == redated != edited


def test_a_markdown_pages_version_is_still_the_hash_of_its_whole_body():
    assert parse_page("a.md", fill("comment.md")).version == hash_body(fill("comment.md"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pep-0001.rst", "PEP: 1\nTitle: Old\nStatus: Superseded\nSuperseded-By: 2\n\nText."),
        ("0001-old.rst", "Old\n###\n\nStatus\n******\n\nSuperseded by :doc:`the new one <pep-0002>`\n"),
        ("0001-old.rst", "Old\n###\n\nStatus\n******\n\nSuperseded by `the new one <pep-0002.rst>`_\n"),
        ("0001-old.adoc", "= Old\n\n== Status\n\nSuperseded by xref:pep-0002.rst[the new one]\n\n== Context\n"),
        ("0001-old.adoc", "= Old\n:status: superseded\n:superseded-by: link:pep-0002.rst[New]\n"),
        ("0001-old.adoc", "= Old\n\nStatus:: Superseded by <<pep-0002.rst#,New>>\n"),
    ],
)
def test_a_successor_is_found_in_each_language(read, name, content):
    found = read({name: content, "pep-0002.rst": ""}).records[0]
    assert (found.title, found.approval_state, found.superseded_by) == ("Old", "retired", ("docs/pep-0002.rst",))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rst", "Help\n====\n\nWrite this::\n\n   :Status: Draft\n\nMore\n====\n\n:Status: Draft\n"),
        ("a.adoc", "= Help\n\n----\n:status: draft\n----\n\n////\n:status: draft\n////\n\n== More\n:status: draft"),
    ],
)
def test_an_example_or_a_later_section_gives_no_key(read_page, name, content):
    assert read_page(name, content).approval_state is None


@pytest.mark.parametrize(
    ("name", "old", "new", "same_words", "same_links"),
    [
        (
            "a.rst",
            "VPN\n===\n\n* Use *it*\n  now.\n\n.. A remark",
            "#####\nVPN\n#####\n\n- Use **it** now.",
            True,
            True,
        ),
        ("a.rst", "See `it <a.html>`_.", "See `it <b.html>`_.", True, False),
        ("a.rst", "See :doc:`it <a>`.", "See :doc:`it <b>`.", True, False),
        ("a.rst", ".. toctree::\n\n   a", ".. toctree::\n\n   b", False, True),
        (
            "a.rst",
            ".. code-block:: sh\n   :caption: A\n\n   rm a",
            ".. code-block:: sh\n   :caption: A\n\n   rm b",
            False,
            True,
        ),
        ("a.rst", ".. note:: Do.", ".. note:: Do not.", False, True),
        ("a.rst", ".. |v| replace:: 1\n\nUse |v|.", ".. |v| replace:: 2\n\nUse |v|.", False, True),
        ("a.adoc", "= VPN\n:toc:\n\n* Use _it_\nnow.\n// A remark", "== VPN\n\n- Use *it* now.", True, True),
        ("a.adoc", "See https://a.example[it].", "See https://b.example[it].", True, False),
        ("a.adoc", ":v: 1\n\nUse {v}.", ":v: 2\n\nUse {v}.", False, True),
        ("a.adoc", "----\n// rm a\n----", "----\n// rm b\n----", False, True),
        ("a.adoc", "include::a.adoc[]", "include::b.adoc[]", False, True),
        ("a.adoc", "[WARNING]\nHot.", "[TIP]\nHot.", False, True),
        ("a.adoc", "|===\n|a |b\n|===", "|===\n|s |b\n|===", False, True),
    ],
)
def test_words_are_what_a_reader_sees(name, old, new, same_words, same_links):
    old_text, new_text = (read_words(name, text, NO_CONFIG) for text in (old, new))
    assert (old_text.list_words() == new_text.list_words()) == same_words
    assert (old_text.links == new_text.links) == same_links


@pytest.mark.parametrize("directive", ["include:: FILE", "raw:: html\n   :file: FILE", "csv-table::\n   :file: FILE"])
def test_no_other_file_is_read_into_a_page(tmp_path, directive):
    other = write(tmp_path / "other.txt", "Elsewhere")
    text = read_words("a.rst", f".. {directive.replace('FILE', str(other))}\n\nHere.", NO_CONFIG)
    assert "Elsewhere" not in text.list_words()
    assert "Here." in text.list_words()


def test_an_endless_paragraph_counts_as_plain_text():
    text = ":Status: Draft\n\n" + "|a " * 30_000
    assert parse_page("a.rst", text).keys["approval_state"].value == "Draft"
    assert read_words("a.rst", text, NO_CONFIG).list_words()[-30_000:] == ["|a"] * 30_000


def test_docutils_is_not_imported_for_markdown(tmp_path):
    write(tmp_path / "a.md", fill("labels.md"))
    command = [sys.executable, "-X", "importtime", "-m", "attest", "check", tmp_path, "--as-of", "2024-06-02"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    assert "markdown_it" in imports
    assert "docutils" not in imports


FRAGMENTS = [
    *("\n", "\n", "\n\n", "   ", "Status", "Accepted", "Superseded by ", "Reviewed", ": ", ":", "::", "2024-01-01"),
    *("## ", "== ", "====", "----", "|===", "| ", "|-|-|", "* ", ".. ", "[a](b)", "`a <b>`_", "[cols=0]", "////"),
    *("<!--", "freshness: {", "a:''", "}", "+--+", " \\"),
]


@settings(max_examples=200, derandomize=True)
@given(st.sampled_from(["0001-a.md", "0001-a.rst", "0001-a.adoc"]), st.lists(st.sampled_from(FRAGMENTS), max_size=14))
def test_no_text_crashes_a_reader(name, fragments):
    text = "".join(fragments)
    assert parse_page(name, text).version
    assert read_words(name, text, NO_CONFIG).fingerprint


def test_a_date_in_the_body_is_found_in_git_and_written_back(db, tmp_path):
    def fill_all(reviewed, count):
        return {name: fill(name, reviewed, words(count)) for name in PAGES}

    docs = Checkout(tmp_path / "docs")
    docs.commit("2024-01-01", fill_all("2024-01-01", 50))
    docs.commit("2024-06-01", fill_all("2024-06-01", 50), by="Eve")
    docs.run_import()
    assert {make.stored(f"docs/{name}").updated_at.date() for name in PAGES} == {day("2024-01-01").date()}
    assert {(review.version, review.reviewed_by) for review in events("review")} == {
        (parse_page(name, text).version, "eve@example.org") for name, text in fill_all("2024-06-01", 50).items()
    }

    docs.commit("2024-07-01", fill_all("2024-06-01", 100))
    docs.run_import()
    assert all(0.5 <= make.stored(f"docs/{name}").reviewed_share < 0.6 for name in PAGES)

    with time_machine.travel("2024-08-05T09:00:00Z"):
        for name in PAGES:
            reviews.review(f"docs/{name}", "still_current", actor=OPERATOR)
    attest("export", "register", "--output", tmp_path / "register.csv")
    attest("write-back", docs.folder, "--register", tmp_path / "register.csv")
    assert {name: docs.read(name) for name in PAGES} == fill_all("2024-08-05", 100)

    docs.commit("2024-08-06", {})
    assert "; 0 reviews" in docs.run_import().stdout
    assert not any(make.stored(f"docs/{name}").changed_since_review for name in PAGES)
