"""Log lines as JSON, with no secrets."""

import logging
from datetime import UTC, datetime

import msgspec


class JSONFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if path := getattr(request := getattr(record, "request", None), "path", None):
            # A path may hold a link's secret, so the route's pattern is logged in its place.
            match = getattr(request, "resolver_match", None)
            message = f"{message.rpartition(': /')[0] or message.replace(path, '')}: "
            message += f"/{match.route}" if match else "no such route"
        line = {
            "at": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        if record.exc_info and record.exc_info[0]:
            line["error"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line).decode()
