"""The one place where the bytes of a file that users write become text."""

from __future__ import annotations

from werkmeister.base.errors import InputError

LARGEST_FILE = 5_000_000


class NotTextError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__("it is not UTF-8 text")
        self.line = line


def text_of(content: bytes, *, lenient: bool = False) -> str:
    """Text as any editor saves it: with or without a BOM, in UTF-8 or UTF-16, with any line ends.

    Other bytes raise `NotTextError`, or are replaced if `lenient`.
    """
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        text = content.decode(encoding, "replace" if lenient else "strict")
    except UnicodeDecodeError as error:
        raise NotTextError(content.count(b"\n", 0, error.start) + 1) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(content: bytes, source: str) -> str:
    """The text of a config file. What cannot be one is an error that names `source`."""
    if len(content) > LARGEST_FILE:
        raise InputError(f"{source} is larger than 5 MB, which no config file needs. Is it the right file?")
    try:
        return text_of(content)
    except NotTextError as error:
        raise InputError(f"{source}, line {error.line}: this is not UTF-8 text. Save the file as UTF-8.") from error
