"""A handoff's open questions: the items, or else the paragraph, under its "Open questions" heading."""

from __future__ import annotations

import re
from dataclasses import dataclass

from werkmeister.base.errors import InputError
from werkmeister.parts.notes.reading import GAP

HEADING = "## Open questions"
_SECTION = re.compile(rf"(?im)^#{{1,6}}{GAP}open{GAP}questions?\b.*\n((?:(?!#{{1,6}}{GAP}|<!-- ).*\n?)*)")
_ITEM = re.compile(rf"(?m)^(?:[-*+]|\d+[.)]){GAP}(?:\[(?P<tick>[ \xa0xX])\]{GAP})?(?P<text>.+(?:\n{GAP}\S.*)*)")
_PARAGRAPH = re.compile(r"^(?P<tick>)(?P<text>.*\S.*(?:\n.+)*)", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    text: str
    start: int
    end: int


def still_open(text: str) -> list[Question]:
    # The last such section, since a starting prompt above it may have one of its own.
    sections = list(_SECTION.finditer(text))
    if not sections:
        return []
    span = sections[-1].span(1)
    items = list(_ITEM.finditer(text, *span)) or list(_PARAGRAPH.finditer(text, *span))
    found = (Question(" ".join(item["text"].split()), *item.span()) for item in items if item["tick"] not in ("x", "X"))
    return [question for question in found if question.text.lower().strip(".") not in ("none", "n/a")]


def choose(found: list[Question], asked: str | None) -> Question | None:
    """The one that is meant, by its place or by some of its words. None is a question that was not written down."""
    words = " ".join((asked or "").split()).lower()
    if number := re.fullmatch(r"(?:#|q|question )?([0-9]{1,9})[.)]?", words):
        meant = [question for place, question in enumerate(found, 1) if place == int(number[1])]
    else:
        meant = [question for question in found if words == question.text.lower()]
        meant = meant or [question for question in found if words in question.text.lower()]
    if len(meant) > 1 or (number and not meant):
        listed = "".join(f"\n  {place}. {question.text}" for place, question in enumerate(found, 1))
        raise InputError(
            f"Say which question this answers, by its number or its words:{listed}"
            if found
            else "The latest handoff has no open question. Give the question in words."
        )
    return meant[0] if meant else None


def closed(text: str, question: Question, answer: str) -> str:
    return f"{text[: question.start]}- [x] {question.text} (answered in {answer}){text[question.end :]}"
