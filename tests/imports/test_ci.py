"""`check` and `write-back` against a server, and the workflow that the docs give for them."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from attest.accounts.actions import tokens
from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.imports.checkout import server
from tests import make
from tests.importing import attest, commit, git, page, write
from tests.services import ROOT, free_port
from tests.test_docs import code_blocks


@pytest.fixture(autouse=True)
def docs(tmp_path, monkeypatch):
    for name in ("confirmed", "lapsed"):
        write(tmp_path / f"repository/docs/{name}.md", page("reviewed_at: 2024-01-31", body=name))
    write(tmp_path / "repository/docs/untracked.md", "Text.")
    monkeypatch.chdir(tmp_path / "repository")
    return tmp_path / "repository/docs"


@pytest.fixture
def served(live_server, monkeypatch):
    attest("import", "docs", "--source", "handbook")
    reviews.review("handbook/confirmed.md", "still_current", actor=OPERATOR)
    monkeypatch.setenv("ATTEST_URL", live_server.url)
    monkeypatch.setenv("ATTEST_TOKEN", tokens.create("ci", ["documents:read"], None, actor=OPERATOR))


def explain(*options):
    return attest("write-back", "docs", *options, status=1).stderr


def test_the_register_is_fetched_page_by_page(served, monkeypatch):
    monkeypatch.setattr(server, "PAGE_SIZE", 1)
    result = attest("check", "docs", "--server", "--source", "handbook", status=1)
    assert result.stdout == "docs/lapsed.md:2: The review has lapsed: it was due on 2025-01-31.\n"
    assert "1 written, 0 skipped, 2 with nothing" in attest("write-back", "docs", "--source", "handbook").stderr


def test_a_token_that_sees_too_little_is_explained(served, monkeypatch):
    assert "none of these pages, such as 'docs/confirmed.md'" in explain()

    monkeypatch.setenv("ATTEST_TOKEN", tokens.create("own", ["documents:read"], make.person(), actor=OPERATOR))
    printed = attest("write-back", "docs", "--source", "handbook").stdout
    assert "untracked.md:1: Skipped. Attest has not imported it, or the token may not see it." in printed

    monkeypatch.setenv("ATTEST_TOKEN", tokens.create("search", ["factors:read"], None, actor=OPERATOR))
    assert "lacks the scope documents:read" in explain()
    monkeypatch.setenv("ATTEST_TOKEN", "mistyped")
    assert "does not accept ATTEST_TOKEN" in explain()


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("", "secret", "Set ATTEST_URL"),
        ("127.0.0.1:{port}", "secret", "ATTEST_URL must look like"),
        ("http://ada:secret@127.0.0.1:{port}", "secret", "ATTEST_URL must look like"),
        ("http://127.0.0.1:{too_high}", "secret", "ATTEST_URL must look like"),
        ("http://127.0.0.1:{port}", "", "Set ATTEST_TOKEN"),
        ("http://127.0.0.1:{port}", "secret", "cannot be reached"),
    ],
)
def test_a_server_that_cannot_be_asked_is_explained(monkeypatch, url, token, message):
    port = free_port()
    monkeypatch.setenv("ATTEST_URL", url.format(port=port, too_high=port + 2**16))
    monkeypatch.setenv("ATTEST_TOKEN", token)
    assert message in explain()
    assert "secret" not in explain()


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, b"<html>Sign in</html>", "(HTTP 200) is not Attest's"),
        (401, b"Who are you?", "(HTTP 401) is not Attest's"),
        (302, b"", "redirects to '/sign-in'"),
        (502, b"Bad gateway", "HTTP 502. Attest may be down."),
        (200, b'{"documents": [], "next": "a"}', "sends the same documents again"),
    ],
)
def test_an_answer_that_is_not_attests_is_explained(monkeypatch, status, body, message):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Location", "/sign-in?state=1")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ATTEST_URL", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("ATTEST_TOKEN", "secret")
        printed = explain()
        proxy.shutdown()
    assert message in printed


def test_the_workflow_opens_a_pull_request_that_passes_its_check(served, docs, tmp_path):
    repository = docs.parent
    commit(repository, "2024-02-01")
    git(repository, "branch", "-M", "main")
    git(tmp_path, "clone", "--bare", repository, "remote.git")

    programs = {
        "attest": f'exec "{sys.executable}" -m attest "$@"',
        "gh": 'if [ "$2" = list ]; then echo 0; else echo "gh $*"; fi',
    }
    for name, script in programs.items():
        write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT), "GITHUB_BASE_REF": "main"}
    jobs = yaml.safe_load(code_blocks("docs/guides/docs-repository.md", "yaml"))["jobs"]

    def run(job, *clone_options):
        git(tmp_path, "clone", *clone_options, (tmp_path / "remote.git").as_uri(), job)
        command = ["bash", "-ec", jobs[job]["steps"][-1]["run"]]
        return subprocess.check_output(command, cwd=tmp_path / job, env=variables, stderr=subprocess.STDOUT, text=True)

    printed = run("write-back", "--depth=1")
    assert "1 file changed, 1 insertion(+), 1 deletion(-)" in printed
    assert "gh pr create --head attest-reviews" in printed
    assert "unchanged since origin/main: 1 lapsed" in run("check", "--branch=attest-reviews")
