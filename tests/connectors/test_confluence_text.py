"""What counts as a page's words and link targets in Confluence's storage format."""

import pytest

from attest.connectors.confluence.text import read_storage


def read(body):
    return read_storage(body, "ENG").text


def macro(name, body="", macro_id="1", **parameters):
    inner = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}" ac:macro-id="{macro_id}">{inner}{body}</ac:structured-macro>'


def code(text, **parameters):
    return macro("code", f"<ac:plain-text-body><![CDATA[{text}]]></ac:plain-text-body>", **parameters)


def link(resource, text="", attributes=""):
    body = f"<ac:plain-text-link-body><![CDATA[{text}]]></ac:plain-text-link-body>" if text else ""
    return f"<ac:link {attributes}>{resource}{body}</ac:link>"


def page(title, attributes=""):
    return f'<ri:page ri:content-title="{title}" {attributes}/>'


def image(name, attributes=""):
    return f'<ac:image {attributes}><ri:attachment ri:filename="{name}" /></ac:image>'


def task(status, task_id=1):
    parts = f"<ac:task-id>{task_id}</ac:task-id><ac:task-status>{status}</ac:task-status>"
    return f"<ac:task-list><ac:task>{parts}<ac:task-body>Rotate keys</ac:task-body></ac:task></ac:task-list>"


def app(source, version=1):
    context = f'<ac:adf-parameter key="version">{version}</ac:adf-parameter>'
    node = (
        '<ac:adf-node type="extension"><ac:adf-attribute key="parameters">'
        f'<ac:adf-parameter key="embedded-macro-context">{context}</ac:adf-parameter>'
        f'<ac:adf-parameter key="source">{source}</ac:adf-parameter></ac:adf-attribute></ac:adf-node>'
    )
    return f"<ac:adf-extension>{node}<ac:adf-fallback>{node}</ac:adf-fallback></ac:adf-extension>"


def test_a_page_is_read_as_its_reader_sees_it():
    body = (
        f"<h2>Restart {macro('status', colour='Red', title='RISKY')}</h2>{macro('toc', maxLevel=2)}"
        f"<p>See {link(page('On call'))}, or {link(page('Rota'), 'the <rota>')}.</p>"
        + code("if a < b && c:\n    print('<p>&amp;]]]]><![CDATA[>')", language="python")
        + task("complete")
        + app("A to B")
        + "<p><ac:placeholder>Type here</ac:placeholder></p>"
    )
    text = read(body)
    assert text.lines == [
        "Restart RISKY",
        "See On call, or the <rota>.",
        "if a < b && c:",
        "print('<p>&amp;]]>')",
        "\N{BALLOT BOX WITH CHECK} Rotate keys",
        "A to B",
    ]
    assert (text.heading_lines, text.links) == ({0}, ["ENG: On call", "ENG: Rota"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<p>Stop&nbsp;it &ndash; now</p>", '<p local-id="7">Stop <b>it</b> \u2013 now\u200b</p><p />'),
        ("<p>Restarting.</p>", '<p>Re<ac:inline-comment-marker ac:ref="1">starting</ac:inline-comment-marker>.</p>'),
        (code("ls"), code("ls", macro_id="2", language="bash", breakoutMode="wide")),
        (macro("jira", key="OPS-1", title="Fix"), macro("jira", title="Fix", serverId="9", key="OPS-1")),
        (link(page("Rota")), link(page("Rota", 'ri:space-key="ENG" ri:version-at-save="4"'), "Rota")),
        (image("a.png"), image("a.png", 'ac:width="300" ac:alt="a.png"').replace(" />", ' ri:version-at-save="2" />')),
        ('<ac:emoticon ac:name="tick" />', '<ac:emoticon ac:name="tick" ac:emoji-shortname=":check_mark:" />'),
        (task("complete"), task("complete", task_id=8)),
        (app("A to B"), app("A to B", version=2)),
    ],
)
def test_saving_a_page_again_changes_nothing(before, after):
    assert read(before).fingerprint == read(after).fingerprint


@pytest.mark.parametrize(
    "build",
    [
        lambda value: code(f"rm -r <{value}>"),
        lambda value: macro("expand", "<ac:rich-text-body><p>Steps</p></ac:rich-text-body>", title=value),
        lambda value: macro("info", f"<ac:rich-text-body><p>{value}</p></ac:rich-text-body>"),
        lambda value: macro("jira", key=value),
        lambda value: macro("include", page=link(page(value))),
        lambda value: macro("view-file", file=f'<ri:attachment ri:filename="{value}" />'),
        lambda value: link(f'<ri:user ri:account-id="{value}" />'),
        lambda value: link(f'<ri:user ri:userkey="{value}" />'),
        lambda value: link(page(value)),
        lambda value: image("a.png", f'ac:alt="{value}"'),
        lambda value: f'<time datetime="{value}" />',
        lambda value: f'<ac:emoticon ac:name="{value}" />',
        lambda value: f'<ac:emoticon ac:name="blue-star" ac:emoji-shortname=":{value}:" />',
        lambda value: macro("toc", "<br>") + value,
        task,
        app,
    ],
)
def test_what_a_reader_sees_counts_as_words(build):
    assert read(build("complete")).list_words() != read(build("incomplete")).list_words()


@pytest.mark.parametrize(
    "build",
    [
        lambda value: link(page(value), "here"),
        lambda value: link(page("Rota", f'ri:space-key="{value}"'), "here"),
        lambda value: link(page("Rota"), "here", f'ac:anchor="{value}"'),
        lambda value: link(f'<ri:attachment ri:filename="a.pdf">{page(value)}</ri:attachment>'),
        lambda value: f'<ac:image><ri:url ri:value="https://example.org/{value}" /></ac:image>',
        lambda value: f'<a href="https://example.org/{value}">here</a>',
        image,
    ],
)
def test_where_a_link_or_a_picture_leads_counts_as_a_link_target(build):
    before = read(build("one"))
    after = read(build("two"))
    assert before.list_words() == after.list_words()
    assert before.links != after.links
