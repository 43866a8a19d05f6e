"""The one ordered table of sources. The first that a repo has says how it runs."""

from __future__ import annotations

from werkmeister.sources.compose.importing import ComposeSource
from werkmeister.sources.fragment_source import FragmentSource
from werkmeister.sources.procfiles import ProcfileSource
from werkmeister.sources.source import Source

SOURCES: tuple[Source, ...] = (FragmentSource(), ComposeSource(), ProcfileSource())
