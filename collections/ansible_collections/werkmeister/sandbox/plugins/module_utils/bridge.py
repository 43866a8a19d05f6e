"""Between a module and the engine: options in, one call, and a result in Ansible's shape."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from werkmeister.base import event_file
from werkmeister.base.environment import Environment
from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.events import Kind
from werkmeister.base.home import Home
from werkmeister.base.runs import Memory, Run
from werkmeister.lifecycle import runner

from .options import SHARED_OPTIONS

Work = Callable[[Run, dict[str, Any]], Mapping[str, Any]]


def _diff(run: Run) -> list[dict[str, str]]:
    shown = [change for change in run.changes if change.before != change.after]
    diff = [
        {"before": each.before, "after": each.after, "before_header": str(each.path), "after_header": str(each.path)}
        for each in shown
    ]
    others = dict.fromkeys(f"* {change.summary}" for change in run.changes if change.before == change.after)
    return [*diff, {"prepared": "\n".join(others)}] if others else diff


def perform(
    work: Work,
    params: dict[str, Any],
    env: Environment,
    *,
    check: bool,
    diff: bool = False,
    memory: Memory | None = None,
) -> dict[str, Any]:
    def tell(kind: Kind, text: str) -> None:
        if kind is Kind.STEP:
            event_file.append(env, kind, message=text)

    run = None
    try:
        home, assets = Home.find(env, params.get("home")), params.get("assets") or {}
        run = Run(home, env, check=check, assets=assets, memory=memory or Memory(), listener=tell)
        with runner.finishing(run):
            result = dict(work(run, params))
    except WerkmeisterError as error:
        result = {"failed": True, "msg": str(error), "error_kind": error.kind}
    changes = list(dict.fromkeys(change.summary for change in run.changes)) if run else []
    result |= {"changed": bool(changes), "changes": changes, "remarks": run.warnings if run else []}
    return {**result, "diff": _diff(run)} if run and diff else result


def run_module(options: Mapping[str, Any], work: Work) -> None:
    from ansible.module_utils.basic import AnsibleModule

    module = AnsibleModule(argument_spec={**options, **SHARED_OPTIONS}, supports_check_mode=True)
    result = perform(work, module.params, Environment.of_process(), check=module.check_mode, diff=module._diff)
    result["invocation"] = {"module_args": {key: value for key, value in module.params.items() if key != "assets"}}
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
