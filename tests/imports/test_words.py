"""A page's words, and how two texts compare."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from attest.documents.changes import Change
from attest.imports.readers.words import TextReader, read_markdown
from attest.imports.versions import comparing, passages
from attest.imports.versions.comparing import compare_texts
from tests.repositories import words


def compare(old, new):
    return compare_texts(read_markdown(old), read_markdown(new), Change(from_version="1", to_version="2"), messages=[])


def show(passage):
    marks = {"same": "{}", "added": " [+{}]", "removed": " [-{}]"}
    spans = [marks[span.kind].format(span.text if span.kind == "same" else span.text.strip()) for span in passage.spans]
    return passage.heading, "".join(spans).strip()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Lock your\nscreen.", "Lock your screen.  \n\n\n"),
        ("* One\n* Two", "1. One\n\n1. Two"),
        ("Title\n=====\n\n__Now__", "## Title ##\n\n*Now*"),
        ("See [it](/a).", "See [it][x].\n\n[x]: /a"),
        ("See [it](</a b>).", 'See <a href="/a b">it</a>.'),
        ("    rm -r a", "```sh\nrm -r a\n```"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a   | b\n:-- | --:\n1   | 2"),
        ("R&D \\*", "R&amp;D *"),
        ("One\n\n<!-- Ask Kim -->\n\nTwo", "One <!-- Ask Eve --> Two"),
        ("One Two", "<div>One<br>Two</div>\n\n<style>p { color: red }</style>"),
    ],
)
def test_wrapping_and_markup_are_not_words(old, new):
    change = compare(old, new).change
    assert (change.differs, change.share) == (False, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("```\nrm -r a\n```", "```\nrm -rf a\n```"),
        ("Run `a_b_c`.", "Run `abc`."),
        ("```\n<b>x</b>\n```", "```\n<i>x</i>\n```"),
        ("Do it.", "Do it!"),
        ("Page Ada", "page Ada"),
        ("One Two", "Two One"),
        ("<div>Wait</div>", "<div>Go</div>"),
        ("Add a <script> tag.\n\nWait.", "Add a <script> tag.\n\nGo."),
        ("<!-- open\n-->\n\nWait.", "<!-- open\n-->\n\nGo."),
        (
            "<details>\n<summary>a</summary>\n\nWait.\n\n</details>",
            "<details>\n<summary>a</summary>\n\nGo.\n\n</details>",
        ),
        ("| a | b |\n|---|---|\n| 1 | 23 |", "| a | b |\n|---|---|\n| 12 | 3 |"),
    ],
)
def test_code_case_punctuation_and_order_count(old, new):
    assert compare(old, new).change.share < 1


def test_another_link_target_is_a_change_that_leaves_the_share_whole():
    comparison = compare("See [it](/a) and ![a map](a.png).", "See [it](/b) and ![a map](a.png).")
    assert (comparison.change.differs, comparison.change.share) == (True, 1)
    assert (comparison.details.links_removed, comparison.details.links_added) == (("/a",), ("/b",))


@pytest.mark.parametrize("target", ['{{< relref "/a" >}}#top', "{% link a.md %}", "<%= url_for 'a' %>", "{{ base }}/a"])
def test_a_link_target_in_template_code_is_no_word(target):
    old = f"See [it]({target})."
    change = compare(old, old.replace(target, target.replace("a", "b"))).change
    assert (read_markdown(old).list_words(), change.differs, change.share) == (["See", "it."], True, 1)


def test_a_phrase_that_stayed_is_not_marked_though_its_first_word_comes_earlier_too():
    (passage,) = compare("This is old. End", "Note: This has moved. This is old. Stop").details.passages
    assert show(passage)[1] == "[+Note: This has moved.] This is old. [-End] [+Stop]"


@pytest.mark.parametrize(("old", "new", "share"), [(1000, 1001, 0.99), (100, 29, 0.29), (3, 2, 0.66), (0, 5, 0)])
def test_the_share_is_of_the_longer_text_and_rounded_down(old, new, share):
    assert compare(words(old), words(new)).change.share == share


def test_passages_stand_under_their_headings_with_a_few_words_around():
    old = f"Intro.\n\n# Before\n\n{words(30)} wait ten minutes\n\nOld step.\n\n# After\n\nTell Ada about it today."
    new = f"Intro.\n\n# Before\n\n{words(30)} wait five minutes\n\n# After\n\nTell Eve about it today."

    first, second = map(show, compare(old, new).details.passages)

    context = " ".join(words(30).split()[-11:])
    assert first == ("Before", f"… {context} wait [-ten minutes\nOld step.] [+five minutes]")
    assert second == ("After", "Tell [-Ada] [+Eve] about it today.")


def test_a_long_rewrite_is_counted_whole_and_shown_in_part():
    old, new = ("\n\n".join(f"# {number}\n\n{words(200, stem)} a b c" for number in range(40)) for stem in "xy")

    comparison = compare(old, new)

    assert (comparison.change.words_added, comparison.details.is_cut) == (8000, True)
    shown = sum(len(span.text) for passage in comparison.details.passages for span in passage.spans)
    assert passages.MAX_CHARACTERS <= shown < passages.MAX_CHARACTERS + 3 * passages.MAX_CHARACTERS_IN_SPAN


def test_past_the_limit_small_edits_are_still_counted_and_a_rewrite_counts_as_whole(monkeypatch):
    monkeypatch.setattr(comparing, "MAX_PAIRS_COUNTED", 100_000)
    monkeypatch.setattr(comparing, "MAX_PAIRS_ALIGNED", 100_000)
    body = words(1000).split()

    swapped = compare(" ".join(body), " ".join([body[-1], *body[1:-1], body[0]]))
    halves = compare(" ".join(body), " ".join(body[500:] + body[:500]))

    assert (swapped.change.share, swapped.details.passages, swapped.details.is_cut) == (0.99, (), True)
    assert halves.change.share == 0


def count_in_common(old, new):
    row = [0] * (len(new) + 1)
    for word in old:
        above = list(row)
        for index, other in enumerate(new):
            row[index + 1] = above[index] + 1 if word == other else max(row[index], above[index + 1])
    return row[-1]


SHORT_TEXTS = st.lists(st.sampled_from(["a", "b", "97", "go", "wait"]), max_size=12)


@given(SHORT_TEXTS, SHORT_TEXTS)
def test_the_counts_are_those_of_a_simple_model_and_a_short_passage_holds_both_texts(old, new):
    comparison = compare(" ".join(old), " ".join(new))

    in_common = count_in_common(old, new)
    assert (comparison.change.words_added, comparison.change.words_removed) == (
        len(new) - in_common,
        len(old) - in_common,
    )
    assert (comparison.change.share == 1) == (old == new)
    if old != new:
        (passage,) = comparison.details.passages
        assert "".join(span.text for span in passage.spans if span.kind != "added").split() == old
        assert "".join(span.text for span in passage.spans if span.kind != "removed").split() == new


PIECES = [*"ab *_`[]()#>-|\\&!~", "\n", "\n\n", "    ", "```\n", "1. ", "[a]: /x\n", "&amp;", "|---|\n", "<b>", "</b>"]
PIECES += ["\na", "\na", "\nb b"]
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_the_words_are_those_of_the_rendered_page(source):
    reader = TextReader()
    reader.read_html(RENDERER.render(source))
    rendered = reader.finish()
    assert read_markdown(source).list_words() == rendered.list_words()
