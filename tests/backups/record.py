"""Writes a folder in `earlier/` with today's product, from invented data: `python -m tests.backups.record NAME`."""

import sys
import tempfile
from pathlib import Path

import httpx

from tests.services import Site

EARLIER = Path(__file__).with_name("earlier")
AS_OF = "2030-01-01"
REGISTER = """\
id,title,url,aliases,doc_class,owner,approval_state,reviewed_at,review_interval,updated_at,version,superseded_by
travel,Außendienst,https://wiki.example.org/travel,expenses,policy,ada@example.org,,2021-08-31,6 months,,7,
conduct,"=Code of ""conduct"" 😀",,,policy,#people,approved,2022-06-15,never,,,
vpn-old,VPN access (2019),,,runbook,bob@example.org,retired,2019-05-17,,,,vpn
vpn,VPN access,,,runbook,bob@example.org,,2023-01-10,1 year,2023-02-01,3,
tiers,Four tiers,,,,ada@example.org,draft,,,2024-09-16,,
prices,Price list,,,pricing,,,,,2025-11-01,,
"""
COMMANDS = [
    "user add ada@example.org --role admin",
    "user add iris@example.org --role auditor",
    "team add #people ada@example.org",
    "import register.csv",
    "policy apply policy.toml",
    "remind",
]
OUTCOMES = {"travel": "still_current", "tiers": "approve", "conduct": "needs_changes"}


def record(folder):
    """A small company's first day, through the command and the API."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Site(scratch) as site:
        Path(scratch, "register.csv").write_text(REGISTER, "utf-8")
        Path(scratch, "policy.toml").write_text("states.draft = 0.6")
        for command in COMMANDS:
            site.run(*command.split(), cwd=scratch)
        site.run("export", "history", "--output", folder / "first.zip")

        token = site.token("reviews:write", "factors:read", user="ada@example.org")
        with httpx.Client(base_url=f"{site.serve()}/api/v1/", headers={"Authorization": f"Bearer {token}"}) as api:
            for document, outcome in OUTCOMES.items():
                review = {"document": document, "outcome": outcome, "comment": "Geprüft.\nTwice."}
                api.post("reviews", json=review).raise_for_status()

            ids = [line.split(",")[0] for line in REGISTER.splitlines()[1:]]
            factors = api.post("factors", json={"ids": ids, "as_of": AS_OF}).raise_for_status()
            (folder / "factors.json").write_bytes(factors.content)

        site.run("export", "register", "--as-of", AS_OF, "--output", folder / "register.jsonl")
        site.run("export", "history", "--document", "travel", "--output", folder / "extract.zip")
        site.run("export", "history", "--output", folder / "bundle.zip")
        site.run("backup", folder / "backup.zip")


if __name__ == "__main__":
    record(EARLIER / sys.argv[1])
