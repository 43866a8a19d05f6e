"""A feature's name, and what is made from it."""

from __future__ import annotations

import hashlib
import re
import unicodedata

from werkmeister.base.errors import InputError

# Leaves room in a DNS label of 63 for the Compose project's prefix and a home's id.
LONGEST_SLUG = 40
LONGEST_NAME = 200
_NAME = re.compile(r"\w[\w./+@#-]*")
_NOT_A_BRANCH = re.compile(r"\.\.|//|/\.|\.lock(/|$)|[./]$|^HEAD$|^refs/")
_ISSUE = re.compile(r"(?<![A-Za-z0-9])([A-Z][A-Z0-9]+-\d+)(?![A-Za-z0-9])|(?:^|/)#?(\d+)(?:$|[-_])")


def feature_name(value: object) -> str:
    """The name as typed, if it can be a git branch."""
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise InputError(f"The feature's name was read as {value!r}, not as text. Put it in quotes.")
    name = "" if value is None else str(value).strip()
    if not name:
        raise InputError('No feature was named. Give "feature" a branch name, such as "checkout".')
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        raise InputError(f"The feature's name is longer than {LONGEST_NAME} bytes. Choose a shorter one.")
    if not _NAME.fullmatch(name) or _NOT_A_BRANCH.search(name):
        raise InputError(
            f'"{name}" cannot be a feature\'s name, since it is also the git branch. Start with a letter or a digit, '
            f'and use only those and . _ - / + @ #, as in "{label(name) or "checkout"}".'
        )
    return name


def label(text: str) -> str:
    """The text as a DNS label; empty if none of it fits."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return re.sub(r"[^a-z0-9]+", "-", plain).strip("-")


def slugs(name: str) -> tuple[str, str]:
    """The slug that a name prefers, and the one that it takes when another name has that."""
    plain = label(name)
    mark = hashlib.sha256(name.encode()).hexdigest()[:6]
    unique = f"{plain[: LONGEST_SLUG - 7].rstrip('-') or 'feature'}-{mark}"
    return (plain if 0 < len(plain) <= LONGEST_SLUG else unique), unique


def issue_id(name: str) -> str | None:
    match = _ISSUE.search(name)
    return (match[1] or match[2]) if match else None


def variable(name: str) -> str:
    """The start of the environment variables that describe a service."""
    plain = re.sub(r"[^A-Z0-9]", "_", name.upper())
    return f"_{plain}" if plain[0].isdigit() else plain
