import re
import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import pytest

from scoring.analysis.simulation import CLASS_TRAITS
from scoring.curves import Curve
from scoring.policy import Attestation, Profile, Review, States, Term, read_policy
from scoring.rules import Rule
from tests.services import ROOT, Site

GUIDE = (ROOT / "docs/guides/tuning.md").read_text("utf-8")
REFERENCE = (ROOT / "docs/reference/policy.md").read_text("utf-8")


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def follow(page, folder):
    script = f'attest() {{ "{sys.executable}" -m attest "$@"; }}\n{blocks(page, "sh")}'
    shell = "bash", "-e", "-o", "pipefail", "-c", script
    done = subprocess.run(shell, cwd=folder, env=Site(folder).env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_guides_commands_print_what_it_shows(tmp_path):
    began = datetime.now(UTC).date()
    printed = [line.split() for line in follow(GUIDE, tmp_path).splitlines()]
    if datetime.now(UTC).date() != began:
        pytest.skip("midnight made every page a day older")
    assert [line for line in blocks(GUIDE, "text").splitlines() if line.split() not in printed] == []
    assert read_policy((tmp_path / "candidate.toml").read_text()).profile().classes["runbook"].max_boost == 0.25
    plots = dict(
        re.findall(r'<h2>(\w+)</h2>\s*<p class="muted">(.*?)</p>\s*<figure', (tmp_path / "half-lives.html").read_text())
    )
    found = {name: float("inf" if text == "No decay." else text.split()[3]) for name, text in plots.items()}
    assert found == pytest.approx({name: kind.half_life for name, kind in CLASS_TRAITS.items()}, rel=0.15)


def test_the_references_commands_and_example_work(tmp_path):
    assert "The policy is valid." in follow(REFERENCE, tmp_path)
    assert read_policy(blocks(REFERENCE, "toml")).profile_for("disk error") == "support"


def test_the_reference_names_every_key():
    keys = {
        field.name
        for kind in (Attestation, Curve, Profile, Review, Rule, States, Term)
        for field in msgspec.structs.fields(kind)
    }
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.]", REFERENCE)] == []
