"""A program at a real terminal."""

import fcntl
import os
import re
import signal
import termios

from werkmeister.base.clock import wait_until

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    def __init__(self, machine, *argv):
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        options = {"env": {"TERM": "xterm"}, "start_new_session": True, "preexec_fn": _take_terminal}
        self.process = machine.spawn(*argv, **streams, **options)
        os.close(theirs)
        os.set_blocking(self._ours, False)
        self._shown = b""

    @property
    def text(self):
        """All that has been drawn so far, without colours and moves of the cursor."""
        try:
            while chunk := os.read(self._ours, 2**16):
                self._shown += chunk
        except OSError:
            pass
        return _ESCAPES.sub("", self._shown.decode(errors="replace"))

    def wait_for(self, pattern):
        assert wait_until(lambda: re.search(pattern, self.text), 60), self.text

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def close(self):
        os.close(self._ours)
