"""Whether this process's settings and clock agree with the database, and the history is whole."""

from attest.doctor.findings import Finding, failed, ok, skipped
from attest.history import inspection
from attest.installation import shared_settings
from attest.reports import clock_check


def check_settings() -> Finding:
    differences = shared_settings.describe_differences()
    if differences:
        return failed(" ".join(differences))
    return ok("The secret key, the base URL and the time zone do not differ from the installation's.")


def check_clock() -> Finding:
    warnings = clock_check.list_warnings()
    if warnings:
        return failed(" ".join(warnings))
    return ok("Nothing in the history is dated ahead of this machine's clock.")


def check_history() -> Finding:
    latest = inspection.latest()
    if latest is None:
        return skipped("The daily check has not run yet.")
    if latest.problem:
        return failed(f"{latest.problem} Keep the database as it is, tell your auditors, and restore a good backup.")
    return ok(f"It passed its daily check on {latest.day}.")
