"""Getting volumes ready for a feature's containers."""

from __future__ import annotations

from werkmeister.drivers.containers import labels
from werkmeister.model.stack import Unit
from werkmeister.parts.stack.container_project import Project

# Hands over only what is still root's. The marker stops Docker from resetting an empty volume's owner.
_CHOWN = (
    'o=$1; shift; for d; do [ -O "$d" ] || continue; [ -n "$(ls -A "$d")" ] || : >"$d/.keep"; chown -R "$o" "$d"; done'
)


def provide_shared(project: Project) -> None:
    for name, role in project.stack.shared_volumes.items():
        if not project.docker.has_volume(name) and project.run.will(f"create the volume {name}"):
            project.docker.create_volume(name, {**labels.of(project.run.home), labels.ROLE: role})
            project.facts.owned = [other for other in project.facts.owned if other != name]
            project.save_facts()


def hand_over(project: Project, unit: Unit) -> None:
    """A new volume is root's, and the container runs as the user."""
    sources = {mount["source"] for mount in unit.container.get("volumes", ()) if mount["target"] in unit.owned_mounts}
    if sources <= set(project.facts.owned):
        return
    image = project.docker.image(unit.container["image"])
    if owner := unit.container.get("user") or (image.user if image else ""):
        action = f"hand the volumes of {unit.name} to you"
        project.compose.run_as_root(action, unit.name, _CHOWN, [owner, *unit.owned_mounts])
        project.facts.owned = sorted({*project.facts.owned, *sources})
