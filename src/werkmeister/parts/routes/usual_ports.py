"""The default feature, which gets the shared hosts and borrows the stack's usual ports, such as localhost:3000."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from werkmeister.base import files
from werkmeister.base.clock import wait_until
from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers import ports
from werkmeister.drivers.supervisor import groups, programs
from werkmeister.drivers.supervisor.programs import Program
from werkmeister.model.registry import Service
from werkmeister.model.stack import Unit
from werkmeister.planning.route_table import Loan

LENDER = "_lender"
_LOOPBACK = "127.0.0.0/8"


def default_slug(home: Home) -> str | None:
    return files.read_state_or_empty(home.state("default")).get("slug")


def usual_port(service: Service, unit: Unit) -> int:
    """Where it would be without Werkmeister."""
    for port in service.compose.services[service.name].get("ports", ()) if service.compose else ():
        if port["target"] == unit.internal_port and str(port.get("published", "")).isdigit():
            return int(port["published"])
    return service.usual_port


def _held_by_us(home: Home) -> set[int]:
    argv = files.read_state_or_empty(programs.launch_file(home, LENDER)).get("argv", ())
    is_there = programs.status(home, LENDER).alive or groups.members(home, LENDER)
    return {int(pair.partition(":")[0]) for pair in argv[3:]} if is_there else set()


def _possible(run: Run, loans: Sequence[Loan]) -> list[Loan]:
    ours, granted = _held_by_us(run.home), dict[int, Loan]()
    for loan in loans:
        if loan.port in granted:
            why = f"{granted[loan.port].service} has it. Give one of them another internal_port"
        elif loan.port < 1024 and os.getuid() and sys.platform == "linux":
            why = "only root may listen there"
        elif loan.port not in ours and ports.is_busy(loan.port):
            why = f"{ports.holder(loan.port)} holds it, and is left alone"
        else:
            granted[loan.port] = loan
            continue
        run.warn(f"{loan.service} does not get localhost:{loan.port}: {why}.")
    return list(granted.values())


def lend(run: Run, wanted: Sequence[Loan]) -> list[Loan]:
    """Serve these ports and no others, as far as they are free. The caller holds the proxy lock."""
    home, loans = run.home, _possible(run, wanted)
    if not loans:
        programs.retire(run, programs.names(home, LENDER))
        return []
    pairs = [f"{loan.port}:{loan.target}" for loan in loans]
    lender = Program(LENDER, [str(home.command), "_relay", _LOOPBACK, *pairs], home.path)
    is_current = programs.is_current(home, lender)
    if not is_current and run.will(f"lend localhost:{', '.join(str(loan.port) for loan in loans)}"):
        programs.halt(home, LENDER)
    programs.declare(run, [lender])
    if not is_current and not run.check:
        programs.start(run, [lender])
        if not wait_until(lambda: ports.accepts("127.0.0.1", loans[-1].port), 30):
            raise WerkmeisterError(f"Could not lend the ports:\n{files.tail(programs.log_file(home, LENDER), 3)}")
    return loans
