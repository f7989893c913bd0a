"""`attest doctor`."""

import click

from attest.accounts.names import parse_address
from attest.doctor.examination import examine, summarize
from attest.doctor.findings import Verdict

COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.FAILED: "red", Verdict.SKIPPED: None}


@click.command()
@click.option("--mail-to", metavar="ADDRESS", help="Send a test message to this address.")
def doctor(mail_to: str | None) -> None:
    """Try the database, Redis, the workers, mail, the base URL, sign-in and each source. Changes nothing.

    The exit status is 1 if anything failed. A warning is no failure.
    """
    lines = examine(test_address=parse_address(mail_to) if mail_to else "")
    for subject, finding in lines:
        verdict = click.style(f"{finding.verdict:<7}", fg=COLOURS[finding.verdict])
        click.echo(f"{verdict}  {subject}: {finding.text}")
    click.echo(summarize(lines))

    if any(line.finding.verdict is Verdict.FAILED for line in lines):
        raise SystemExit(1)
