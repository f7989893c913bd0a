"""Writes a folder in `earlier/` with today's product, from invented data: `python -m tests.backups.record NAME`."""

import lzma
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx

from tests.services import Site

EARLIER = Path(__file__).with_name("earlier")
SECRET_KEY = "the key of a throwaway installation"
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
PAST_REVIEWS = "id,reviewed_at,reviewed_by\ntravel,2020-02-01,Ada\nvpn,2021-01-05,Bob\n"
PAGE = "---\nowner: ada@example.org\nreviewed: 2023-03-01\n---\n# On call\n\nAnswer a page within {minutes} minutes.\n"
COMMANDS = [
    "user add ada@example.org --role admin",
    "user add iris@example.org --role auditor",
    "team add #people ada@example.org",
    "import register.csv",
    "import reviews.csv --reviews",
    "import handbook --show-changes --base-url https://docs.example.org",
    "policy apply policy.toml",
    "remind",
]
OUTCOMES = {"travel": "still_current", "tiers": "approve", "conduct": "needs_changes"}


def record(folder):
    """A small company's first day, through the command and the API."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Site(scratch, ATTEST_SECRET_KEY=SECRET_KEY) as site:
        Path(scratch, "register.csv").write_text(REGISTER, "utf-8")
        Path(scratch, "policy.toml").write_text("states.draft = 0.6")
        Path(scratch, "reviews.csv").write_text(PAST_REVIEWS)
        write_handbook(Path(scratch, "handbook"))
        for command in COMMANDS:
            site.run(*command.split(), cwd=scratch)
        site.run("export", "history", "--output", folder / "first.zip")

        token = site.token("reviews:write", "factors:read", "flags:write", user="ada@example.org")
        with httpx.Client(base_url=f"{site.serve()}/api/v1/", headers={"Authorization": f"Bearer {token}"}) as api:
            for document, outcome in OUTCOMES.items():
                review = {"document": document, "outcome": outcome, "comment": "Geprüft.\nTwice."}
                api.post("reviews", json=review).raise_for_status()
            api.post("flags", json={"document": "vpn", "comment": "The address is old."}).raise_for_status()

            ids = [line.split(",")[0] for line in REGISTER.splitlines()[1:]] + ["handbook/on-call.md"]
            factors = api.post("factors", json={"ids": ids, "as_of": AS_OF}).raise_for_status()
            (folder / "factors.json").write_bytes(factors.content)

        site.run("export", "register", "--as-of", AS_OF, "--output", folder / "register.jsonl")
        site.run("export", "history", "--document", "travel", "--output", folder / "extract.zip")
        site.run("export", "history", "--output", folder / "bundle.zip")
        site.run("export", "pack", "--from", "2020-01-01", "--to", "2023-12-31", "--output", folder / "pack.zip")

        site.server.kill()
        site.run("backup", folder / "backup.zip")
        save_database(site.folder / "data/attest.sqlite3", folder / "attest.sqlite3.xz")


def write_handbook(folder):
    """One page, edited since its review."""
    git = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    folder.mkdir()
    subprocess.run([*git, "init", "--quiet"], check=True)
    for day, minutes in [("2023-03-01", "ten"), ("2023-06-01", "five")]:
        (folder / "on-call.md").write_text(PAGE.format(minutes=minutes))
        dates = {"GIT_AUTHOR_DATE": f"{day}T12:00:00Z", "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", "Edit"], env=os.environ | dates, check=True)


def save_database(database, target):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("UPDATE background_heartbeat SET host = 'server'")
        connection.execute("VACUUM")
    target.write_bytes(lzma.compress(database.read_bytes()))


if __name__ == "__main__":
    record(EARLIER / sys.argv[1])
