import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.keys import canonical, with_chunks_cut

GUID, NOTION_ID = "0a1b2c3d-1111-2222-3333-444455556666", "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("HTTPS://Wiki.Example.org/a/b/?utm_source=x#top", "https://wiki.example.org/a/b"),
        ("http://wiki.example.org:80/a", "https://ada@wiki.example.org:443/a"),
        ("https://wiki.example.org", "https://wiki.example.org/?gclid=1&UTM_medium"),
        ("https://wiki.example.org/caf%C3%A9", "https://wiki.example.org/café"),
        ("https://wiki.example.org/v?b=2&fbclid=x&a=1", "https://wiki.example.org/v?a=1&b=2"),
        ("https://x.example/wiki/spaces/A/pages/12/Old+name", "https://x.example/wiki/pages/viewpage.action?pageId=12"),
        ("https://docs.google.com/document/d/1AbCdEfGhIjK/edit", "https://drive.google.com/open?id=1AbCdEfGhIjK"),
        (f"https://www.notion.so/team/Plan-{NOTION_ID}?pvs=4", f"https://team.notion.site/{NOTION_ID}"),
        (
            f"https://x.example/sites/a/_layouts/15/Doc.aspx?sourcedoc=%7B{GUID.upper()}%7D&file=a.docx",
            f"https://x.example/:w:/r/_layouts/15/Doc.aspx?action=default&sourcedoc={{{GUID}}}",
        ),
    ],
)
def test_spellings_of_one_url_agree(key, other):
    assert canonical(key) == canonical(other)


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("https://x.example/view?pageId=1", "https://x.example/view?pageId=2"),
        ("https://x.example/a?_game=1", "https://x.example/a"),
        ("https://x.example/A", "https://x.example/a"),
        ("https://x.example:8443/a", "https://x.example/a"),
        ("https://x.example/spaces/A/pages/12", "https://y.example/spaces/A/pages/12"),
        ("s3://Bucket/a", "s3://bucket/a"),
        ("docs/a/", "docs/a"),
    ],
)
def test_different_keys_stay_apart(key, other):
    assert canonical(key) != canonical(other)


@given(st.text("a/.:?&=%#@0\0é"), st.text())
def test_a_fragment_never_matters(rest, fragment):
    assert canonical(f"https://x{rest}#{fragment}") == canonical(f"https://x{rest}")


def test_a_key_is_cut_from_its_last_hash_to_its_first_in_few_steps():
    assert list(with_chunks_cut("c#/intro#2")) == ["c#/intro#2", "c#/intro", "c"]
    assert list(with_chunks_cut("a" + "#" * 2000))[8:] == ["a"]
