"""The API against its own description."""

import json
import os
import subprocess
import sys

from attest.accounts.actions import tokens
from attest.accounts.models import Scope
from attest.api_docs import build_document
from attest.history.events import OPERATOR
from tests import make
from tests.services import ROOT

COMMITTED = ROOT / "docs/openapi.json"
EXAMPLES = os.environ.get("ATTEST_TEST_EXAMPLES", "10")
REGISTER = "id,owner,reviewed_at,superseded_by\n0,ada@example.org,2020-01-01,\na,,,0\n"


def test_the_committed_document_is_the_one_served():
    """To renew it: python manage.py spectacular --format openapi-json --file docs/openapi.json"""
    assert json.loads(COMMITTED.read_text()) == json.loads(json.dumps(build_document()))


def test_the_page_tries_a_request_with_nothing_from_elsewhere_and_within_its_policy(visit, live_server):
    secret = tokens.create("test", ["factors:read"], actor=OPERATOR)
    page = visit(make.person())
    addresses, messages = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(error.message))

    page.goto("/api/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.get_by_label("auth-bearer-value").fill(secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_text("/api/v1/snapshot", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/snapshot*") as answer:
        page.get_by_role("button", name="Execute").click()

    assert answer.value.status == 200
    assert all(address.startswith(live_server.url) for address in addresses)
    assert messages == []


def test_generated_requests_meet_no_server_error_and_no_answer_off_the_schema(site, tmp_path):
    (tmp_path / "register.csv").write_text(REGISTER)
    site.run("import", tmp_path / "register.csv")
    site.run("user", "add", "ada@example.org", "--role", "admin")
    options = {
        "url": site.serve(),
        "header": f"Authorization: Bearer {site.token(*Scope.values, user='ada@example.org')}",
        "checks": "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        "phases": "examples,fuzzing" if EXAMPLES == "10" else "examples,coverage,fuzzing",
        "max-examples": EXAMPLES,
        "seed": 1,
        "suppress-health-check": "all",
        "generation-database": "none",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", COMMITTED, *(f"--{k}={v}" for k, v in options.items())]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
