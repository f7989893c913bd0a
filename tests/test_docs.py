"""Commands, read from the docs and run as they stand there."""

import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime

import httpx

from attest.history import misdated
from tests.services import ROOT, Site, wait_until


def code_blocks(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S))


def follow(site, page, folder=ROOT):
    """Runs the page's commands, and returns what the last one printed."""
    for words in map(shlex.split, code_blocks(page, "sh").splitlines()):
        printed = site.serve() if words[1] == "serve" else site.run(*words[1:], cwd=folder).stdout.strip()
    return printed


def test_the_readme_works_as_shown(site):
    follow(site, "README.md")
    variables = site.env | {"ATTEST_URL": site.url, "ATTEST_TOKEN": site.token("factors:read")}
    program = code_blocks("README.md", "python") + "print(attest.find('docs/reference/reviews.md').doc_class)"
    ranking, doc_class = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True).splitlines()

    # The scores alone would put the draft first.
    assert ranking == "['remote-access', 'vpn-proposal']"
    assert f"# {ranking}" in program
    assert doc_class == "unknown"


def test_the_operators_commands_work_as_shown(site):
    printed = follow(site, "docs/guides/operator.md")

    def metrics():
        text = httpx.get(f"{site.url}/metrics", headers={"Authorization": f"Bearer {printed}"}, timeout=60).text
        return {name: float(value) for name, value in re.findall(r"^(\w+)\S* (\S+)$", text, re.M)}

    wait_until(lambda: metrics()["attest_last_sweep_timestamp_seconds"])
    assert (metrics()["attest_requests_total"] > 1, metrics()["attest_revision_lag"]) == (True, 0)
    assert "Address already in use" in site.run("serve", "--port", site.server.port, status=1).stderr
    for path in ("/sign-in/link/a-secret", "/sign-in/link/a-secret/mangled", "/review?key=a-secret"):
        httpx.post(site.url + path)
    wait_until(lambda: '/review"' in site.log)
    assert "a-secret" not in site.log


def test_an_admins_and_an_auditors_commands_work_as_shown(site, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text(f"---\nreviewed_at: {datetime.now(UTC).date()}\n---\n")
    (tmp_path / "register.csv").write_text("id,owner,doc_class,reviewed_at\nleave,ada@example.org,policy,13/04/2024\n")
    (tmp_path / "reviews.csv").write_text("id,reviewed_at\nleave,2023-04-01\n")
    follow(site, "docs/guides/admin.md", tmp_path)
    follow(site, "docs/reference/tables.md", tmp_path)
    follow(site, "docs/guides/docs-repository.md", tmp_path)
    assert "1 waiting" in follow(site, "docs/reference/reminders.md")
    assert follow(site, "docs/guides/search-engineer.md").startswith("attest_")
    headers = {"Authorization": f"Bearer {site.token('history:read')}"}
    head = httpx.get(f"{site.serve()}/api/v1/checkpoint", headers=headers, timeout=60).json()
    (tmp_path / "checkpoint.txt").write_text(head["checkpoint"])
    (tmp_path / "key.txt").write_text(head["key"])
    assert "The bundle holds" in follow(site, "docs/guides/auditor.md", tmp_path)

    backup, restore = (shlex.split(line)[1:] for line in code_blocks("docs/reference/backup.md", "sh").splitlines())
    site.run(*backup, cwd=tmp_path)
    with Site(tmp_path / "new") as new:
        new.run(*restore, cwd=tmp_path)
        assert new.run("export", "register").stdout == site.run("export", "register").stdout


def test_the_list_of_events_names_every_kind():
    source = "".join(path.read_text() for path in ROOT.glob("attest/**/*.py"))
    kinds = set(re.findall(r'(?:write\.record\(\s*|save_decisions\(write, |event=)"(\w+)"', source))
    kinds |= {misdated.SET_BACK, misdated.CONFIRMED}
    page = (ROOT / "docs/reference/events.md").read_text()

    assert {"review", "dates_moved", "role_changed"} < kinds
    assert {kind for kind in kinds if f"`{kind}`" not in page} == set()


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def test_every_link_leads_somewhere_and_every_page_has_a_link():
    pages = {*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")}
    linked = set()
    broken = []
    for page in pages:
        prose = re.sub(r"`[^`]*`", "", without_code_blocks(page))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
    assert {*ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/pictures/*")} - linked == set()
