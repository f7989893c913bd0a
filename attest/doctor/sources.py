"""Whether a connected source can be reached, and its syncs go well."""

from attest.connectors.checking import check_source
from attest.core.clock import format_time
from attest.core.errors import Refused
from attest.doctor.findings import Finding, failed, ok, skipped, warning
from attest.imports.models import Source


def check(source: Source) -> Finding:
    try:
        was_tried = check_source(source)
    except Refused as error:
        return failed(str(error))

    if source.last_error:
        return warning(f"Its last sync failed. {source.last_error} Press “Sync now” on its page to try again.")
    if not was_tried:
        return skipped("Its connector has no check, and no sync has failed.")
    if source.synced_at is None:
        return ok("It answers, and has not been synced yet.")
    return ok(f"It answers. Its last good sync began at {format_time(source.synced_at)}.")
