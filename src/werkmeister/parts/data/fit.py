"""Whether one feature's data suits another's stack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.model.stack import RuntimeKind, Stack
from werkmeister.records.data_parts import Part


def services(stack: Stack) -> dict[str, str | None]:
    """Each with its image, unless that is built per feature."""
    units = stack.units.values()
    return {unit.name: None if "build" in unit.container else unit.container.get("image") for unit in units}


def usable(run: Run, source: str, theirs: Mapping[str, str | None], found: Sequence[Part], stack: Stack) -> list[Part]:
    """The parts to copy. Those of services that the stack does not run come too, for when it does."""
    ours = services(stack)
    if not ours.keys() & theirs.keys():
        raise InputError(
            f"The data of {source} is for {', '.join(theirs)}, and {stack.name} has none of those services. "
            "Name data of the same repos."
        )
    for name, image in ours.items():
        if image and theirs.get(name) not in (None, image):
            run.warn(f"{name} runs {image} in {stack.name}, but {theirs[name]} wrote the data of {source}.")
    if not stack.running_in(RuntimeKind.CONTAINER) and any(part.kind == "volume" for part in found):
        run.warn(f"{stack.name} runs no container, so the volumes of {source} are left out.")
    return on_offer(found, stack)


def on_offer(found: Sequence[Part], stack: Stack) -> list[Part]:
    return [part for part in found if part.kind == "folder" or stack.running_in(RuntimeKind.CONTAINER)]
