"""Stands in for Telepresence, with the flags and the output of its reference. It keeps its state beside itself."""

import argparse
import json
import sys
from pathlib import Path

path = Path(sys.argv[0]).with_name("state.json")
state = json.loads(path.read_text())
parser = argparse.ArgumentParser(allow_abbrev=False)
verbs = parser.add_subparsers(dest="verb")
for verb, words in {
    "version": [],
    "status": ["--format"],
    "connect": ["--context", "--namespace"],
    "intercept": ["name", "--workload", "--service", "--address", "--port", "--http-header", "--mount"],
    "detach": ["name"],
}.items():
    command = verbs.add_parser(verb, allow_abbrev=False)
    for word in words:
        command.add_argument(word)
given = parser.parse_args()

if given.verb == state.get("failing"):
    sys.exit(f"telepresence {given.verb}: error: the traffic manager does not answer")
if given.verb == "version":
    print(f"OSS Client : {state['version']}\nRoot Daemon: not running\nUser Daemon: not running")
elif given.verb == "status":
    daemon = {"running": False}
    if state["connection"]:
        daemon = {"running": True, "status": "Connected", **state["connection"]}
        daemon |= {"intercepts": [{"name": name} for name in state["intercepts"]]} if state["intercepts"] else {}
    print(json.dumps({"user_daemon": daemon, "root_daemon": {}, "traffic_manager": {}}))
elif given.verb == "connect":
    state["connection"] = {"kubernetes_context": given.context, "namespace": given.namespace}
elif not state["connection"]:
    sys.exit("the real one would now connect to whichever context is current")
elif given.verb == "intercept":
    if given.name in state["intercepts"]:
        sys.exit(f'intercept with name "{given.name}" already exists')
    state["intercepts"][given.name] = {key: value for key, value in vars(given).items() if key not in ("verb", "name")}
elif state["intercepts"].pop(given.name, None) is None:
    sys.exit(f'Found no replace, intercept, or ingest named "{given.name}"')
path.write_text(json.dumps(state))
