"""Structured logs on stderr, with no question text and no secret in them."""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime

from tagstream.errors import TagstreamError
from tagstream_services.monitoring.site import current_site

OWN_PACKAGES = ("tagstream", "tagstream_training", "tagstream_services")
REPEAT_SECONDS = 30
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}

log = logging.getLogger(__name__)


def describe_error(error: BaseException) -> str:
    """Our own messages never quote a question. Another library's may, so only its type is told."""
    if isinstance(error, TagstreamError) or (isinstance(error, OSError) and error.errno):
        return f"{type(error).__name__}: {error}"
    return type(error).__name__


class Lines(logging.Formatter):
    """One line a record. What `extra=` gave becomes fields."""

    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service = service
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if site := current_site.get():
            fields["site"] = site
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            fields |= {"error": describe_error(error), "stack": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            head = {"time": time, "level": level, "service": self._service, "logger": record.name, "message": message}
            return json.dumps(head | fields, default=str)
        pairs = (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return " ".join([time, level, *message.splitlines(), *pairs])


class Repeats(logging.Filter):
    """While a broker is away, aiokafka says so ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] in OWN_PACKAGES:
            return True
        place = record.pathname, record.lineno
        if record.created - self._said_at.get(place, 0) < REPEAT_SECONDS:
            return False
        self._said_at[place] = record.created
        return True


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A new cluster makes its topic of offsets when a group first asks, and aiokafka logs the wait as an error.

    If the wait lasts, /readyz names the group.
    """
    arguments = record.args if isinstance(record.args, tuple) else ()
    return not any(type(argument).__name__ == "GroupCoordinatorNotAvailableError" for argument in arguments)


def set_up_logs(service: str, log_format: str = "json", level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(service, log_format == "json"))
    handler.addFilter(_is_a_fault)
    handler.addFilter(Repeats())
    # Libraries stay at warnings whatever the level: below that, aiokafka and Faust log whole records.
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, getattr(logging, level.upper())), force=True)
    logging.captureWarnings(True)
    # On a full disk, logging would try to print each lost line's arguments.
    logging.raiseExceptions = False
    for package in OWN_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
    sys.excepthook = lambda _, error, __: log.critical("crashed", exc_info=error)
    threading.excepthook = lambda crash: log.critical("a thread crashed", exc_info=crash.exc_value)
