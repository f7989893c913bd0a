from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.imports.readers.addresses.address_book import AddressBook
from attest.imports.readers.addresses.generators import list_plain_paths
from attest.imports.readers.addresses.site import Site
from attest.imports.readers.config import NO_CONFIG
from attest.imports.readers.pages.page import parse_page
from scoring.facts import Facts
from scoring.index import Index
from tests import make
from tests.importing import attest, everything, page, write

pytestmark = pytest.mark.django_db
SITE = "https://example.org/docs"


@pytest.fixture
def publish(tmp_path):
    def publish(files, status=0, folder="docs"):
        for path, keys in files.items():
            write(tmp_path / folder / path, page(keys, body=f"About {path}."))
        return attest("import", tmp_path / folder, "--base-url", SITE, status=status).stderr

    return publish


def found(address):
    document = make.find(f"{SITE}/{address}")
    return document and document.id.removeprefix("docs/")


@pytest.mark.parametrize(
    ("path", "keys", "url"),
    [
        ("it/wifi.md", "permalink: /wireless/", "wireless/"),
        ("it/wifi.md", "permalink: /old/:path/:basename:output_ext", "old/it/wifi.html"),
        ("it/wifi.md", "url: net/wi fi.html\nslug: other", "net/wi%20fi.html"),
        ("it/wifi.md", "url: /docs/net/", "net/"),
        ("it/wifi.md", "url: https://EXAMPLE.org/docs/net?view=2#top", "net?view=2"),
        ("hr/time-off.md", "slug: /holidays", "holidays"),
        ("hr/time-off.md", "slug: holidays", "hr/holidays"),
        ("hr/time-off.md", "slug: ./../holidays", "holidays"),
        ("hr/time-off/index.md", "slug: holidays", "hr/holidays"),
        ("hr/_index.md", "slug: people", "hr/"),
        ("hr/time-off.de.md", "slug: urlaub", "de/hr/urlaub"),
        ("hr/node.js.md", "slug: node", "hr/node"),
        ("intro.md", "slug: /", ""),
    ],
)
def test_a_page_states_its_url_and_is_still_found_by_its_path(publish, path, keys, url):
    publish({path: keys})
    assert make.stored(f"docs/{path}").url == f"{SITE}/{url}"
    assert {found(address) for address in list_plain_paths(path, shows_files=False)} == {path}


@pytest.mark.parametrize(
    ("path", "keys", "addresses"),
    [
        ("02-ops/01-paging.md", "", ["ops/paging", "02-ops/01-paging"]),
        ("02-Ops/1 - On Call.md", "", ["Ops/On%20Call", "ops/on-call", "02-ops/1---on-call"]),
        ("hr/README.md", "", ["hr/", "hr/README"]),
        ("hr/hr.md", "", ["hr"]),
        ("1-hr/pay.md", "id: salaries", ["hr/salaries", "1-hr/salaries"]),
        ("it/vpn.md", "aliases: [/it/old-vpn/, older, ../oldest]", ["it/old-vpn/", "it/older", "oldest"]),
        ("it/vpn.md", "redirect_from: /remote", ["remote"]),
        ("it/vpn.md", "redirect_from:\n  - remote/\n  - /caf%C3%A9", ["remote", "café"]),
        ("it/vpn/index.md", "aliases: [./tunnel/]", ["it/tunnel"]),
        ("it/Laptops.md", "", ["it/laptops/"]),
        ("it/keys.de.md", "aliases: [/alt/]", ["de/it/keys/", "de/alt"]),
        ("it/_index.en.md", "", ["it/", "en/it/"]),
    ],
)
def test_a_page_is_found_where_site_generators_put_it(publish, path, keys, addresses):
    assert publish({path: keys}).count("address") == 0
    assert [found(address) for address in addresses] == [path] * len(addresses)


def test_dates_and_versions_are_not_number_prefixes(publish):
    publish({"2024-05-outage.md": "", "7.0-notes.md": ""})
    assert [found(address) for address in ("05-outage", "outage", "0-notes", "notes")] == [None] * 4


@pytest.mark.parametrize("key", ["permalink", "url", "slug", "redirect_from", "aliases"])
@pytest.mark.parametrize(
    "text",
    [
        "https://other.example/docs/x",
        "//other.example/x",
        "https://example.org/docs-2/x",
        "https://example.org@other.example/docs/x",
        "/docs/../x",
        "../../x",
        "/%2e%2e/x",
        "/..\\x",
        "javascript:alert(1)//",
        "/:year/:title/",
        "/" + "é" * 400,
    ],
)
def test_an_address_outside_the_site_is_named_and_not_used(key, text):
    book = AddressBook([parse_page("it/a.md", page(f"{key}: '{text}'"))], Site(SITE), NO_CONFIG)
    assert book.get_values("it/a.md") == {"url": f"{SITE}/it/a", "aliases": (f"{SITE}/it/a.html", f"{SITE}/it/a.md")}
    (note,) = book.list_notes()
    assert f"it/a.md:2: {key}" in note


def test_of_two_guesses_the_better_wins_or_neither_and_nothing_is_reported(publish):
    files = ["hr/README.md", "hr/index.md", "1-pay.md", "2-pay.md", "1-leave.md", "2-Leave.md"]
    assert "address" not in publish(dict.fromkeys(files, "aliases: [gci]"))
    assert [found(address) for address in ("hr", "pay", "leave", "gci")] == ["hr/index.md", None, "1-leave.md", None]


def test_stated_addresses_that_clash_are_named_and_displace_nothing(publish):
    output = publish(
        {"a.md": "", "b.md": "permalink: /a/", "c.md": "aliases: [/a, /old]", "d.md": "redirect_from: /old/"}, status=1
    )
    assert [found(address) for address in ("a", "b", "old")] == ["a.md", "b.md", None]
    assert "b.md:2: permalink '/a/': a.md has this address too, so it finds that page" in output
    assert "d.md:2: redirect_from '/old/': c.md has this address too, so it finds neither" in output


def test_a_page_may_take_the_path_that_another_has_left(publish):
    publish({"a.md": "", "b.md": ""})
    publish({"a.md": "slug: b", "b.md": "slug: a"})
    assert [found("a"), found("b")] == ["b.md", "a.md"]


def test_a_stated_address_outlasts_a_broken_page_and_a_run_without_the_base_url(publish, tmp_path):
    publish({"a.md": "slug: first"})
    publish({"a.md": "slug: second"})
    before = everything()
    attest("import", tmp_path / "docs")
    (tmp_path / "docs/a.md").write_bytes(bytes(range(256)))
    publish({}, status=1)
    assert everything() == before
    assert [found("first"), found("second")] == ["a.md", "a.md"]


def test_attest_toml_names_other_keys_and_switches_off_the_usual_ones(publish, tmp_path):
    write(tmp_path / "docs/attest.toml", '[keys]\nold_paths = "aliases"\nslug = "ignore"')
    publish({"a.md": "old_paths: [/old]\nslug: new"})
    assert [found("old"), found("new")] == ["a.md", None]


def test_a_row_joins_a_page_by_a_guess_but_another_sources_page_does_not(publish, tmp_path):
    publish({"laptops.md": "", "1-vpn.md": ""}, folder="it")
    attest("import", write(tmp_path / "a.csv", f"id,url\nP-1,{SITE}/pay\n"))
    publish({"1-laptops.md": "", "vpn.md": "", "Pay.md": ""})
    assert len(everything()) == 5
    assert make.stored("docs/Pay.md").id == "P-1"
    assert [found("laptops"), found("vpn")] == ["it/laptops.md", "vpn.md"]


def test_a_page_does_not_take_the_url_of_another_sources_document(publish, tmp_path):
    publish({"a.md": ""})
    attest("import", write(tmp_path / "a.csv", f"id,url\nP-1,{SITE}/pay\n"))
    assert "/pay finds 'P-1', not 'docs/a.md'" in publish({"a.md": "slug: pay"})
    assert [found("pay"), found("a")] == ["P-1", "a.md"]


NAMES = st.sampled_from(["a", "A", "1-a", "b", "index", "README", "a.de", "a.html"])
PATHS = st.lists(NAMES, min_size=1, max_size=2).map(lambda names: "/".join(names) + ".md")
KEYS = st.sampled_from(["", "id: a", "id: b", "aliases: [a, b]", "aliases: [/a, /b/]", "redirect_from: /a.html"])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(PATHS, KEYS, max_size=6))
def test_no_alias_changes_which_page_a_plain_address_finds(files):
    book = AddressBook([parse_page(path, page(keys)) for path, keys in files.items()], Site(SITE), NO_CONFIG)
    index = Index(Facts(id=path, **book.get_values(path)) for path in files)

    urls = {path: [f"{SITE}/{quote(form)}" for form in list_plain_paths(path, shows_files=False)] for path in files}
    plain = Index(Facts(id=path, url=urls[path][0], aliases=tuple(urls[path][1:])) for path in files)
    assert not index.aliases.contested
    for url in set().union(*urls.values()):
        assert index.resolve(url) == plain.resolve(url)
