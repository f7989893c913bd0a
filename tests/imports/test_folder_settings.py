import json
from datetime import date

import pytest

from attest.documents.models import Document
from attest.imports.readers.config import load_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folders import list_pages
from tests import make
from tests.importing import attest, commit, everything, page, write

DOCFX = """\
{"build": {
  // The SDK hardly changes.
  "globalMetadata": {"ms.author": "ada", "ms.update-cycle": "365-days",},
  "fileMetadata": {"ms.update-cycle": {"sdk/**": "3650-days"}}, /* the end */
}}
"""


@pytest.fixture
def read(tmp_path):
    def read(files, folder=""):
        (tmp_path / ".git").mkdir(exist_ok=True)
        for name, content in files.items():
            write(tmp_path / name, content)
        listing = list_pages(tmp_path / folder, "docs", ReadOptions(config=load_config(tmp_path / folder)))
        return {record.path: record for record in listing.records}, list(map(str, listing.problems))

    return read


@pytest.fixture
def site(tmp_path):
    write(tmp_path / "site/.github/CODEOWNERS", "* @acme/docs\n/docs/sdk/ @acme/sdk\n")
    write(tmp_path / "site/docs/docfx.json", DOCFX)
    write(tmp_path / "site/docs/sdk/intro.md", page("ms.date: 02/03/2022"))
    return tmp_path / "site"


@pytest.mark.parametrize("folder", ["", "docs", "docs/sdk"])
def test_a_page_has_the_owner_and_the_interval_of_its_docfx_json(db, site, folder):
    attest("import", site / folder)
    assert (everything()[0].owner, Document.objects.get().due_on) == ("ada", date(2032, 2, 1))
    attest("check", site / folder, "--as-of", "2032-02-01")
    attest("check", site / folder, "--as-of", "2032-02-02", status=1)


def test_check_since_does_not_blame_a_change_for_an_inherited_lapse(site):
    commit(site, "2024-01-01")
    write(site / "docs/new.md", "Text.")
    assert "1 lapsed" in attest("check", site / "docs", "--since", "HEAD", "--as-of", "2033-01-01").stderr


def test_the_page_comes_first_then_docfx_then_codeowners(read):
    own = page("owner: bo", "reviewed_at: 2024-01-01", "review_in: 1 month")
    files = {"CODEOWNERS": "* @cy", "docs/docfx.json": DOCFX, "docs/a.md": own, "docs/b.md": "", "c.md": ""}
    records, _ = read(files)
    assert [(record.owner, record.inherited_owner, record.review_interval) for record in records.values()] == [
        ("", "@cy", ""),
        ("bo", "", "1 month"),
        ("", "ada", "365 days"),
    ]


@pytest.mark.parametrize(
    ("glob", "matches"),
    [
        ("**.md", True),
        ("a/**.md", True),
        ("./A/**/*", True),
        ("a/*/c.{md,yml}", True),
        ("{x,a}/b/?.md", True),
        ("a/b/[a-c].md", True),
        ("a/*", False),
        ("*.md", False),
        ("b/**", False),
        ("a/b", False),
        ("*a" * 200 + "x", False),
    ],
)
def test_docfx_globs_start_at_the_file_and_the_last_match_wins(read, glob, matches):
    docfx = {"build": {"fileMetadata": {"ms.author": {"**": "first", glob: "last"}}}}
    records, problems = read({"docs/docfx.json": json.dumps(docfx), "docs/a/b/c.md": ""}, "docs/a")
    assert (records["b/c.md"].inherited_owner, problems) == ("last" if matches else "first", [])


def test_docfx_may_keep_its_keys_in_other_files_and_attest_toml_maps_them(read):
    files = {
        "attest.toml": '[keys]\nmanager = "owner"\n[owners]\nbo = "bo@example.org"',
        "docs/docfx.json": '{"build": {"globalMetadata": {"ms.author": "ada"}, "globalMetadataFiles": ["../m.json"]}}',
        "m.json": '{"manager": "bo"}',
        "docs/a.md": "",
    }
    assert read(files)[0]["docs/a.md"].inherited_owner == "bo@example.org"


@pytest.mark.parametrize(
    ("rules", "owner"),
    [
        ("* @a\n/docs/ @b @c", "@b"),
        ("/docs/ @b\n* @a", "@a"),
        ("* @a\n/docs/* @b", "@a"),
        ("* @a\n/docs/it/* Bo@example.org # was @c", "bo@example.org"),
        ("* @a\nit/ @b", "@b"),
        ("* @a\n**/it @b", "@b"),
        ("* @a\n/it/ @b\n/Docs/ @c\n*.js @d", "@a"),
        ("* @a\n/docs/it/my\\ vpn.md @org/b, @c", "@org/b"),
        ("* @a\n/docs/it", ""),
        ("* @a\nit/*.md @b", "@a"),
        ("* @a\n[Docs]\nit/*.md @b", "@b"),
        ("* @a\n^[The docs][2] @b @c\n/docs/\n[Code] @d\n/src/", "@b"),
        ("[Docs] @b\n/docs/\n/docs/it/ @c", "@c"),
        ("* @a\n[Docs] @b\n!/docs/it/\n/docs/", "@a"),
        ("* @a\n[Docs]\n/docs/ @@maintainer", "@a"),
        ("* @a\n[Dd]ocs/ @b", "@b"),
        ("* @a\n/src/ nobody", "@a"),
        ("", ""),
    ],
)
def test_codeowners_are_read_as_github_and_gitlab_read_them(read, rules, owner):
    records, problems = read({".github/CODEOWNERS": rules, "docs/it/my vpn.md": ""}, "docs")
    assert (records["it/my vpn.md"].inherited_owner, problems) == (owner, [])


def test_the_first_of_the_usual_places_counts_and_a_submodule_has_its_own(read):
    for place in (".gitlab/", "docs/", "", ".github/"):
        files = {f"{place}CODEOWNERS": f"* @in/{place}", "a.md": "", "sub/.git": "", "sub/b.md": ""}
        records, _ = read(files)
        assert [record.inherited_owner for record in records.values()] == [f"@in/{place}", ""]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("docs/docfx.json", '{"build": {\n"a": 1\n"b": 2}}', "docfx.json:3: This is not valid JSON"),
        ("docs/docfx.json", "[" * 5000, "docfx.json:1: This is not valid JSON"),
        ("docs/docfx.json", "[]", "one JSON object"),
        ("docs/docfx.json", '{"build": {"fileMetadata": {"ms.author": "ada"}}}', "'ms.author' must be an object"),
        ("docs/docfx.json", '{"build": {"fileMetadata": {"ms.author": {"{a": "b"}}}}', "not a valid pattern"),
        ("docs/docfx.json", '{"build": {"fileMetadataFiles": "lost.json"}}', "lost.json: There is no such file"),
        ("docs/docfx.json", DOCFX.replace("3650-days", "often"), "docfx.json: ms.update-cycle 'often'"),
        (".github/CODEOWNERS", bytes(range(256)), "../.github/CODEOWNERS: The file must be saved as UTF-8"),
        (".github/CODEOWNERS", "\n* cy", "CODEOWNERS:2: 'cy' is not an @name"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_named_once_and_takes_nothing_back(db, site, name, content, message):
    write(site / ".github/CODEOWNERS", "* cy@example.org")
    write(site / "docs/docfx.json", DOCFX.replace("ms.author", "author") if "CODEOWNERS" in name else DOCFX)
    write(site / "docs/sdk/more.md", "Text.")
    make.team("ada", make.person())
    attest("import", site / "docs", "--default-owner", "#docs")
    before = everything()

    write(site / name, content)
    assert attest("import", site / "docs", "--default-owner", "#docs", status=1).stderr.count(message) == 1
    assert everything() == before
    assert before[0].owner in ("ada", "cy@example.org")


@pytest.mark.parametrize("way", ["../outside.json", "absolute", "link", "above"])
def test_nothing_outside_the_repository_is_read(read, tmp_path, way):
    outside = write(tmp_path / "outside.json", '{"ms.author": "leak"}')
    write(tmp_path / "docfx.json", DOCFX)
    write(tmp_path / ".github/CODEOWNERS", "* @leak")
    files = {"clone/.git/HEAD": "", "clone/a.md": ""}
    if way != "above":
        name = str(outside) if way == "absolute" else way
        write(tmp_path / "clone/docfx.json", json.dumps({"build": {"globalMetadataFiles": [name]}}))
        (tmp_path / "clone/link").symlink_to(outside)

    records, problems = read(files, "clone")
    assert records["a.md"].inherited_owner == ""
    assert ["outside the repository" in problem for problem in problems] == ([] if way == "above" else [True])
