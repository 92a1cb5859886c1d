"""Logs on standard error, as JSON lines or text. They never hold a request's text."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from tokenyard.inputs import printable
from tokenyard.settings import Settings


def configure_logs(settings: Settings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_TextFormatter() if as_text else _JsonFormatter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Other libraries speak only of trouble.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("tokenyard").setLevel(level)
    logging.captureWarnings(True)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
            **_fields(record),
        }
        if stack := _stack(record):
            line["exception"] = stack
        return json.dumps(line)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = [f"{record.levelname.title()}:"] if record.levelno > logging.INFO else []
        fields = [f"{name}={value}" for name, value in _fields(record).items()]
        line = " ".join([self.formatTime(record, "%H:%M:%S"), *level, record.getMessage(), *fields])
        return f"{printable(line)}\n{_stack(record)}".rstrip()


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return getattr(record, "fields", {})


def _stack(record: logging.LogRecord) -> str:
    """Where an exception came from and its type. Its message is left out, since that may quote a request."""
    fault = record.exc_info[1] if record.exc_info else None
    return "".join([*traceback.format_tb(fault.__traceback__), type(fault).__name__]) if fault else ""
