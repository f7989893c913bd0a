"""The API against its own description."""

import json
import os
import subprocess
import sys

from attest.accounts.models import Scope
from attest.api_docs import build_document
from tests.services import ROOT

COMMITTED = ROOT / "docs/openapi.json"
EXAMPLES = os.environ.get("ATTEST_TEST_EXAMPLES", "10")
REGISTER = "id,owner,reviewed_at,superseded_by\n0,ada@example.org,2020-01-01,\na,,,0\n"


def test_the_committed_document_is_the_one_served():
    """To renew it: python manage.py spectacular --format openapi-json --file docs/openapi.json"""
    assert json.loads(COMMITTED.read_text()) == json.loads(json.dumps(build_document()))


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
