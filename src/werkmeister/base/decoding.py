"""The one place where the bytes of a file that users write become text."""

from __future__ import annotations

from werkmeister.base.errors import InputError

LARGEST_FILE = 5_000_000


def decode(content: bytes, source: str) -> str:
    """Text as any editor saves it: with or without a BOM, in UTF-8 or UTF-16, with any line ends."""
    if len(content) > LARGEST_FILE:
        raise InputError(f"{source} is larger than 5 MB, which no config file needs. Is it the right file?")
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
