"""The history as a file."""

import asyncio
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

from tagstream import disk
from tagstream_services.history.decisions import read_topic
from tagstream_services.history.guards import HistoryError
from tagstream_services.history.ledger import DecisionLedger, Ledger, catalogue_ledger
from tagstream_services.history.stored_texts import lend_stored_texts
from tagstream_services.history.topics import Topics
from tagstream_services.store.store import Store

log = logging.getLogger(__name__)


def back_up(topics: Topics, name: str, out: Path | None, store: Store | None = None) -> None:
    ledger: Ledger[Any] = DecisionLedger() if name == "decisions" else catalogue_ledger()
    bad = asyncio.run(read_topic(topics, name, ledger))
    if isinstance(ledger, DecisionLedger):
        if store:
            lend_stored_texts(store, ledger)
        if lacking := len(ledger.without_text):
            where = "the topic or the store" if store else "the topic; --store may have it"
            log.warning(
                "left out %d retags whose text is not in %s (one is %r)", lacking, where, min(ledger.without_text)
            )
    lines = [entry.to_json() + b"\n" for key, entry in ledger.entries.items() if key not in ledger.erased]
    if out is None:
        sys.stdout.buffer.writelines(lines)
    elif out.exists() and not out.is_file():
        out.write_bytes(b"".join(lines))  # a pipe or a device, which must not be replaced
    elif not lines and out.exists() and out.stat().st_size:
        # A nightly job would otherwise destroy the backup on the night that it is needed.
        raise HistoryError(f"{topics.topic(name)} is empty, so {out} is left as it is")
    else:
        out = out.resolve()
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as folder:
            draft = Path(folder, "draft")
            with disk.create_file(draft) as file:
                file.writelines(lines)
            disk.sync_file(draft)
            draft.replace(out)
        disk.sync_folder(out.parent)
    log.info("wrote %d records of %s, and left out %d bad ones", len(lines), topics.topic(name), len(bad))
