"""Stopping a stack. It goes by labels and supervisor's programs, so it needs no registry and no workspace."""

from __future__ import annotations

import os
from collections.abc import Sequence

from werkmeister.base import files
from werkmeister.base.clock import in_parallel, wait_until
from werkmeister.base.commands import is_running
from werkmeister.base.errors import UnavailableError
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import docker as daemon
from werkmeister.drivers.containers import labels, ownership
from werkmeister.drivers.containers.docker import Container, Docker
from werkmeister.drivers.supervisor import groups, programs
from werkmeister.model.facts import Wanted
from werkmeister.model.feature import Feature
from werkmeister.model.stack import RuntimeKind
from werkmeister.parts.stack import log_masking
from werkmeister.records import journal, stack_records
from werkmeister.sources import secret_commands

_COMPOSE_PATIENCE = 120


def stop_container(docker: Docker, container: Container) -> None:
    with docker.to(f"stop {container.name}", gone_is_fine=True) as sdk:
        if container.state == "paused":
            sdk.unpause(container.id)
        sdk.stop(container.id)


def remove_containers(run: Run, docker: Docker, containers: Sequence[Container]) -> None:
    def remove(container: Container) -> None:
        stop_container(docker, container)
        with docker.to(f"remove {container.name}", gone_is_fine=True) as sdk:
            # A one-off container removes itself once it has stopped.
            if container.is_one_off and container.state == "running":
                sdk.wait(container.id, condition="removed", timeout=60)
            else:
                # Only unnamed volumes go with it, and those only mask a folder.
                sdk.remove_container(container.id, force=True, v=True)

    in_parallel(remove, [each for each in containers if run.will(f"remove the container {each.name}")])


def _clear_docker(run: Run, docker: Docker, slug: str, *, volumes: bool) -> None:
    ours = labels.of(run.home, slug)
    remove_containers(run, docker, docker.containers(ours))
    for network in docker.networks(ours):
        if run.will(f"remove the network {network['Name']}"):
            with docker.to(f"remove the network {network['Name']}", gone_is_fine=True) as sdk:
                sdk.remove_network(network["Id"])
    for name in docker.volumes(ours) if volumes else ():
        if run.will(f"delete the volume {name}"):
            with docker.to(f"delete the volume {name}", gone_is_fine=True) as sdk:
                sdk.remove_volume(name)


def _remove_images(run: Run, docker: Docker, slug: str) -> None:
    """Or a new feature of this name would run the old one's source. A tag that the user gave one stays."""
    for tag in docker.tags(labels.of(run.home, slug)):
        if tag.startswith(f"{run.home.prefix}-{slug}-") and run.will(f"remove the image {tag}"):
            with docker.to(f"remove the image {tag}", gone_is_fine=True) as sdk:
                sdk.remove_image(tag, force=True)


def _delete_data(run: Run, feature: Feature) -> None:
    data = stack_records.data_folder(run.home, feature.slug)
    if os.path.lexists(data) and run.will(f"delete {data}", path=data):
        ownership.remove(run.env, data, feature.workspace / "compose.yml")


def _forget(run: Run, feature: Feature) -> None:
    folder = run.home.feature(feature.slug)
    logs = (run.home.path / "logs").glob(f"{feature.slug}.*")
    kept = (
        folder / "secrets",
        stack_records.stack_path(run.home, feature.slug),
        stack_records.facts_path(run.home, feature.slug),
    )
    for path in (*logs, *kept, *folder.glob("compose-*.json"), *files.drafts(folder)):
        run.delete(path)
    run.drop_if_empty(folder)


def _stop(run: Run, feature: Feature, *, volumes: bool, forget: bool) -> None:
    facts = stack_records.facts(run.home, feature.slug)
    known = stack_records.facts_path(run.home, feature.slug).exists()
    # Recorded first: if this run is killed, a setup must not pass for done on data that is gone.
    if known:
        facts.wanted = Wanted.STOPPED
        if volumes:
            facts.setups, facts.owned, facts.volumes = {}, [], []
        stack_records.save(run, feature.slug, facts)
    stack = stack_records.stack(run.home, feature.slug)
    given = secret_commands.kept(run.home, feature.slug) | (log_masking.handed_over(run.home, stack) if stack else {})
    programs.retire(run, programs.names(run.home, f"{feature.slug}."))
    log_masking.for_good(run, feature.slug, given)
    # The draft of a launch file holds the service's secrets.
    for path in (programs.launch_file(run.home, feature.slug), groups.path(run.home, feature.slug)):
        for draft in files.drafts(path.parent, f"{feature.slug}.*"):
            run.delete(draft)
    if secret_commands.kept_path(run.home, feature.slug).exists():
        run.delete(secret_commands.kept_path(run.home, feature.slug).parent)
    if facts.uses_docker and facts.unproven and not run.check:
        # The Compose of a killed run lives on, and would make its containers after they had been looked for.
        project = f"--project-name={run.home.prefix}-{feature.slug}"
        wait_until(lambda: not is_running(project, "up", "--detach"), _COMPOSE_PATIENCE)
    try:
        if facts.uses_docker or stack is None or stack.running_in(RuntimeKind.CONTAINER):
            _clear_docker(run, daemon.connect(run.env), feature.slug, volumes=volumes)
            if forget:
                _remove_images(run, daemon.connect(run.env), feature.slug)
    except UnavailableError as error:
        # In check mode the rest must still be listed, so that the real run stops the processes before it fails.
        if facts.uses_docker and not run.check:
            raise UnavailableError(f"The containers of {feature.name} may still be there. {error}") from error
        if facts.uses_docker:
            run.will("remove its containers, once Docker answers")
    if volumes:
        _delete_data(run, feature)
        # Or the next start would bring back what a killed restore had put aside.
        journal.discard(run, feature.slug)
    if forget:
        _forget(run, feature)


def stop(run: Run, feature: Feature, *, volumes: bool = False, forget: bool = False) -> None:
    """`volumes` deletes the feature's own data too, and `forget` its logs and records."""
    preview = run.preview()
    _stop(preview, feature, volumes=volumes, forget=forget)
    if run.check:
        run.changes += preview.changes
    elif preview.changes:
        with run.lock("feature", feature.slug):
            _stop(run, feature, volumes=volumes, forget=forget)
