import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages import folders, front_matter
from tests.importing import commit, day, git, page, write


@pytest.fixture
def read(tmp_path):
    def read(files=(), folder=tmp_path, base_url=""):
        for name, content in dict(files).items():
            write(folder / name, content)
        listing = folders.read_folder(folder, "docs", ReadOptions(), base_url)
        return {record.path: record for record in listing.records}, listing.problems

    return read


@pytest.fixture
def read_page(read):
    def read_page(content, name="page.md", **options):
        records, problems = read({name: content}, **options)
        assert not problems
        return records[name]

    return read_page


@pytest.mark.parametrize(
    "content",
    [
        page("reviewed_at: 2025-11-01", "review_interval: 90 days", "owner: '#ops'"),
        page("last_reviewed_on: 2025-11-01", "review_in: 90 days", 'owner_slack: "#ops"'),
        page("last_review_date: 2025-11-01", "expiration_in_days: 90", "owner:", "  - '#ops'"),
        page("ms.date: 11/01/2025", "ms.update-cycle: 90-days", "ms.author: '#ops'"),
        page("Reviewed: 1999-01-01", "Reviewed: 1 Nov 2025", "review-interval: P90D", "owner: #ops"),
        page("lastReviewed: 2025-11-01", "nextReview: 2026-01-30", "owner:", "  team: '#ops'"),
        "\ufeff" + page("reviewed: 2025-11-01", "review_in: 90", "owner: '#ops'").replace("\n", "\r\n"),
        page("x: &x {review_in: 90, owner: '#ops'}", "<<: *x", "reviewed: 2025-11-01").encode("utf-16"),
        '+++\nreviewed = 2025-11-01\n[params]\nreview_in = 90\nowner = ["#ops"]\n+++\nText.',
    ],
)
def test_every_convention_gives_the_same_review(read_page, content):
    record = read_page(content)
    assert (record.reviewed_at, record.review_interval, record.owner) == (day("2025-11-01"), "90 days", "#ops")
    assert record.version == read_page("Text.").version


@pytest.mark.parametrize(
    "content",
    [
        page("owner:", "  name: Ada", "  email: ada@example.org"),
        page("owners:", "  - {name: Ada, email: ada@example.org}"),
        '+++\n[owner]\nname = "Ada"\nemail = "ada@example.org"\n+++\n',
    ],
)
def test_an_owner_with_a_name_and_an_address_is_that_address(read_page, content):
    record = read_page(content)
    assert (record.owner, record.delegates) == ("ada@example.org", ())


def test_a_date_is_not_a_review_and_front_matter_gives_no_keys(read_page):
    record = read_page(page("date: 2024-01-01", "id: x", "url: https://example.org/x", "aliases: [/x]", "owner: @ada"))
    assert (record.id, record.url, record.aliases, record.reviewed_at) == ("docs/page.md", "", (), None)
    assert record.owner == "@ada"


@pytest.mark.parametrize(
    ("key", "state"),
    [
        ("status: { accepted }", "approved"),
        ("Status: Final", "approved"),
        ("status: proposed", "draft"),
        ("status: deprecated", "retired"),
        ("draft: true", "draft"),
        ("draft: false", None),
    ],
)
def test_states_are_read_as_meant(read_page, key, state):
    assert read_page(page(key)).approval_state == state


@pytest.mark.parametrize(
    "key", ["status: superseded by [ADR-7](0007-queues.md)", "replaced_by: ADR-7", "superseded_by: [adr/0007-queues]"]
)
def test_a_successor_is_found_by_link_number_or_path(read, key):
    records, problems = read({"adr/0002-cron.md": page(key), "adr/0007-queues.md": page("replaces: 2")})
    assert records["adr/0002-cron.md"].superseded_by == ("docs/adr/0007-queues.md",)
    assert (records["adr/0007-queues.md"].replaces, problems) == (("docs/adr/0002-cron.md",), [])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("status: experimental", "status 'experimental'"),
        ("status: {proposed | accepted | …}", "template"),
        ("status: {proposed | superseded by [ADR-1](0001.md)}", "template"),
        ("owner: [unclosed", "not valid YAML"),
        ("replaces: bad.md", "itself"),
        ("reviewed_at: 2025-02-30", "'2025-02-30'"),
    ],
)
def test_a_problem_is_listed_for_its_file_alone(read, key, message):
    records, (problem,) = read({"bad.md": page("title: Bad", key), "good.md": page("reviewed: 2024-01-01")})
    assert (problem.file, problem.line) == ("bad.md", 3)
    assert message in str(problem)
    assert (records["bad.md"].approval_state, records["bad.md"].reviewed_at) == (None, None)
    assert records["good.md"].reviewed_at


@pytest.mark.parametrize("typed", ["yes", "1.10", "007", "null", "2025-02-30", "12:30", "[Draft]", "{{ name }}"])
def test_a_title_is_the_text_as_typed(read_page, typed):
    assert read_page(page("é: é", f"title: {typed}")).title == typed


@pytest.mark.parametrize(
    ("name", "body", "title"),
    [
        ("a.html.md.erb", "# <%= page.title %>\n\n## Real", "Real"),
        ("a.mdx", "```sh\n# comment\n```\n## Minor\n# Major {#top}", "Major"),
        ("a.markdown", "Underlined\n====", "Underlined"),
        ("on-call.html.md", "# {{ title }}", "on-call"),
    ],
)
def test_a_title_comes_from_a_real_heading_or_else_the_file_name(read_page, name, body, title):
    assert read_page(body, name).title == title


@pytest.mark.parametrize(
    ("name", "url"), [("a/b c.md", "a/b%20c"), ("a/_index.md", "a/"), ("manual/x.html.md.erb", "manual/x.html")]
)
def test_a_pages_url_comes_from_its_path(read_page, name, url):
    assert read_page("Text.", name, base_url="https://example.org/docs/").url == f"https://example.org/docs/{url}"


def test_links_and_hidden_folders_are_passed_over(read, tmp_path):
    (tmp_path / "link.md").symlink_to(write(tmp_path / ".hidden/a.md", "Text."))
    (tmp_path / "linked").symlink_to(tmp_path / ".hidden")
    assert list(read({"node_modules/a.md": "Text.", "a.md": ""})[0]) == ["a.md"]


def test_updated_at_is_the_last_commits_time_where_git_knows_it(read, tmp_path):
    def times(folder):
        return {path: record.updated_at for path, record in read(folder=folder / "docs")[0].items()}

    origin = write(tmp_path / "origin/docs/old é.md", "Old.").parent.parent
    assert times(origin) == {"old é.md": None}
    commit(origin, "2020-01-01")
    for on in ("2021-01-01", "2022-01-01"):
        write(origin / "docs/new.md", on)
        commit(origin, on)
    git(tmp_path, "clone", "--depth=2", f"file://{origin}", "shallow")

    assert times(origin) == {"old é.md": day("2020-01-01"), "new.md": day("2022-01-01")}
    assert times(tmp_path / "shallow") == {"old é.md": None, "new.md": day("2022-01-01")}


@pytest.mark.parametrize("is_first_commit", [True, False])
def test_a_commit_whose_date_git_cannot_read_gives_no_time(read, tmp_path, is_first_commit):
    def run_git(*arguments, stdin=None):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, input=stdin, text=True)

    if not is_first_commit:
        write(tmp_path / "earlier.md", "Text.")
        commit(tmp_path, "2020-01-01")
    write(tmp_path / "undated.md", "Text.")
    commit(tmp_path, "2021-01-01")
    damaged = re.sub(r"> \d+ ", "> -5 ", run_git("cat-file", "commit", "HEAD"))
    commit_id = run_git("hash-object", "-t", "commit", "-w", "--stdin", "--literally", stdin=damaged)
    run_git("update-ref", "HEAD", commit_id.strip())

    records, problems = read()

    assert (records["undated.md"].updated_at, problems) == (None, [])
    assert is_first_commit or records["earlier.md"].updated_at == day("2020-01-01")


LAUGHS = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'ha'] * 9)}]" for n in range(30)]
TOO_MUCH = {
    "long": page("title: " + "x" * front_matter.MAX_BYTES),
    "deep": page("x: " + "[" * 100_000),
    "wide once expanded": page(*LAUGHS),
    "deep once expanded": page("a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(32))),
    "endless": page("a: &a [*a]"),
    "deep TOML": "+++\nx = " + "[" * 100_000 + "\n+++",
    "dotted TOML": "+++\n" + "a." * 100_000 + "a = 1\n+++",
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_front_matter_past_a_limit_is_refused(read, kind):
    assert "256 KiB long and 32 levels deep" in read({"a.md": TOO_MUCH[kind]})[1][0].message


def test_front_matter_may_be_32_levels_deep(read_page):
    assert read_page(page("title: Deep", "x: " + "[" * 31 + "]" * 31)).title == "Deep"


FRAGMENTS = [
    *("title: ", "owner: ", "status: ", "reviewed: ", "replaces: ", "draft: ", "next_review_on: ", "owner = ", "<<: "),
    *("\n", "\n", "  ", "- ", "? ", "&a ", "*a", "!!binary ", "2024-01-01", "superseded by ", '"\\ud800"', "--- "),
    *"[]{},\"'#|é\0\u2028",
]


@settings(max_examples=400)
@given(st.sampled_from(["---", "+++"]), st.lists(st.sampled_from(FRAGMENTS), max_size=10))
def test_no_front_matter_crashes_the_reader_or_loses_the_page(read, fence, fragments):
    records, _ = read({"a.md": f"{fence}\n{''.join(fragments)}\n{fence}\n"})
    assert records["a.md"].id == "docs/a.md"
