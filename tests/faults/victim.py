"""A run for a test to kill. It prints a line before each step that can change something, and "ended" after the last."""

import json
import os
import re
import sys
from pathlib import Path

from tests.support.machine import Machine

_STEPS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.kill", "subprocess.Popen", "http.client.send"}


def announce(event, arguments):
    if event not in _STEPS or "__pycache__" in str(arguments[0]):
        return
    if event == "http.client.send" and not re.match(rb"POST |PUT |DELETE ", arguments[1]):
        return
    if event == "os.mkdir" and os.path.exists(arguments[0]):
        return
    os.write(1, f"{event} {ascii(arguments[:2])[:300]}\n".encode())


def main():
    machine = object.__new__(Machine)
    machine.env, machine.account = dict(os.environ), Path(os.environ["HOME"])
    method, arguments, options = json.loads(sys.argv[1])
    sys.addaudithook(announce)
    getattr(machine, method)(*arguments, **options)
    os.write(1, b"ended\n")
    os._exit(0)


if __name__ == "__main__":
    main()
