"""A repo's own .werkmeister/services.yaml, as a feature's branch has it."""

from __future__ import annotations

from werkmeister.base.document import Document
from werkmeister.base.documents import loading
from werkmeister.model import registry_schema
from werkmeister.model.places import FOLDERS
from werkmeister.sources import demo, fragments
from werkmeister.sources.branch_files import BranchFiles
from werkmeister.sources.compose import importing
from werkmeister.sources.source import Found

_NAMES = [f"{folder}/services.{ending}" for folder in FOLDERS for ending in ("yaml", "yml")]


def _of_branch(branch: BranchFiles) -> Document | None:
    run, checkout = branch.run, branch.checkout
    if branch.is_on_disk:
        return fragments.read(run, checkout.root)
    if not (found := branch.first(*_NAMES)):
        return None
    name, content = found
    source = str(checkout.source / name)
    if not demo.is_pending(run, checkout.source) and content != loading.read(checkout.source / name):
        source += f" (as committed on {checkout.start.ref.split('/', 2)[-1]})"
    return loading.from_content(run, source, content, registry_schema.FRAGMENT)


class FragmentSource:
    wins_over_registry = True

    def read(self, branch: BranchFiles) -> Found | None:
        """The branch's own fragment; else the shared checkout's, which may not be committed yet."""
        document = _of_branch(branch) or fragments.read(branch.run, branch.checkout.source)
        return importing.named_by(branch.run, branch.checkout, document) if document else None
