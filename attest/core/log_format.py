"""Log lines as JSON, with no secrets."""

import logging
from datetime import UTC, datetime

import msgspec


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _redact_path(record),
        }
        if record.exc_info and record.exc_info[0]:
            line["error"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line).decode()


def _redact_path(record: logging.LogRecord) -> str:
    """Returns the message with the route's pattern in place of the request's path, which may hold a link's secret."""
    message = record.getMessage()
    request = getattr(record, "request", None)
    path = getattr(request, "path", None)
    if not path:
        return message

    # Django's own messages end with the path, as in "Not Found: /some/path".
    reason, _, _ = message.rpartition(": /")
    if not reason:
        reason = message.replace(path, "")

    match = getattr(request, "resolver_match", None)
    route = f"/{match.route}" if match else "no such route"
    return f"{reason}: {route}"
