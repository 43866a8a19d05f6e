"""The modules that a playbook runs, one after another in the table's order."""

from werkmeister.lifecycle import table
from werkmeister.lifecycle.request import Verb
from werkmeister.lifecycle.table import Part

_STATES = {"down": {"state": "stopped"}, "remove": {"state": "absent"}, "up": {}}
_NAMED_OTHERWISE = {Part.CACHES: "cache", Part.FORWARDS: "forward", Part.PROXY: "caddy_route"}


def calls_of(verb, feature, snapshot=None):
    """Each module's name, with its options."""
    if verb == "restore":
        return [("snapshot", {"feature": feature, "snapshot": snapshot, "action": "restore"})]
    options = {"feature": feature, **_STATES[verb]}
    calls = [("sandbox_plan", options)]
    for part in table.steps_of(Verb(verb)):
        calls.append((_NAMED_OTHERWISE.get(part, part.value), {"strict": False} if part is Part.REGISTRY else options))
    return calls
