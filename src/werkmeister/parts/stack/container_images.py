"""Pulling and building the images of a feature's containers."""

from __future__ import annotations

from pathlib import Path

from werkmeister.base.errors import InputError
from werkmeister.drivers.containers import building, labels
from werkmeister.model.compose import BASES
from werkmeister.model.stack import Unit
from werkmeister.parts.stack.container_project import Project, build_digest
from werkmeister.parts.stack.latest_line import LatestLine


def _refuse_missing_dockerfile(unit: Unit) -> None:
    build = unit.container["build"]
    dockerfile = Path(build["context"], build.get("dockerfile", ""))
    is_a_file = dockerfile.is_absolute() and "dockerfile" in build and "dockerfile_inline" not in build
    if is_a_file and Path(unit.root).is_dir() and not dockerfile.is_file():
        raise InputError(f"The dockerfile of {unit.name}, {dockerfile}, does not exist. Check the path.")


def _build(project: Project, unit: Unit) -> None:
    if project.run.will(f"build the image of {unit.name}"):
        building.build(project.compose, unit.name, project.definition(unit), LatestLine(project.run, project.stack))


def provide(project: Project, unit: Unit) -> None:
    """Pull an image that is missing, build one that is missing or stale, and note the volumes that it declares."""
    name = unit.container["image"]
    image = project.docker.image(name)
    if unit.container.get("build"):
        _refuse_missing_dockerfile(unit)
        if image is None or image.labels.get(labels.DIGEST) != build_digest(unit):
            _build(project, unit)
            image = project.docker.image(name)
    elif image is None and project.run.will(f"pull {name}"):
        project.compose.pull(unit.name, name, LatestLine(project.run, project.stack).on_lines)
        image = project.docker.image(name)
    if image is not None:
        project.facts.image_volumes[name] = list(image.volumes)


def rebuild(project: Project, unit: Unit) -> None:
    """Source that is copied into an image, and not mounted, reaches the container in no other way."""
    build, mounted = unit.container.get("build"), [each.get("source") for each in unit.container.get("volumes", ())]
    if build and build["context"] not in mounted:
        _build(project, unit)


def refuse_unbuilt(project: Project, unit: Unit) -> None:
    """Compose would build an image that has a base on the original's base, or on a stranger's image of that name."""
    if BASES in unit.container.get("build", ()) and project.docker.image(unit.container["image"]) is None:
        raise InputError(f"The image of {unit.name} has not been built. Bring {project.stack.name} up first.")
