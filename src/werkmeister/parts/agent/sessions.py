"""What a conversation has been told already: one empty file for each thing, so that there is nothing to damage."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from werkmeister.model import places

FOLDER = f"{places.FOLDERS[0]}/sessions"
_KEPT_SECONDS = 30 * 86400


def _name(text: str) -> str:
    """A short file name for any text: its remainder by a large prime. Stored files are named so."""
    return f"{int.from_bytes(b'.' + text.encode(errors='replace'), 'big') % (2**89 - 1):x}"


def is_first(workspace: str, session: str, topic: str) -> bool:
    """True once. When that cannot be recorded it is always true, since telling twice does less harm than never."""
    try:
        os.makedirs(f"{workspace}/{FOLDER}", exist_ok=True)
    except OSError:
        return True
    try:
        os.close(os.open(f"{workspace}/{FOLDER}/{_name(session)}-{_name(topic)}", os.O_CREAT | os.O_EXCL, 0o644))
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True


def forget(workspace: str, session: str | None) -> None:
    """Drop what a conversation was told, when it has lost it, and what any was told long ago."""
    with suppress(OSError):
        for entry in list(os.scandir(f"{workspace}/{FOLDER}")):
            is_lost = session is not None and entry.name.startswith(f"{_name(session)}-")
            if is_lost or entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
