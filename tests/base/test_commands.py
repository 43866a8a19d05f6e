"""Following what a program prints."""

import os

import psutil
import pytest

from werkmeister.base import commands
from werkmeister.base.commands import Command, TimedOutError


def shell(script, folder):
    return Command(["/bin/sh", "-c", script], {"PATH": os.defpath}, folder)


def test_lines_are_passed_on_whole_while_the_program_runs_and_all_is_returned(tmp_path):
    seen = []

    def on_lines(lines):
        seen.extend(lines)
        (tmp_path / "seen").touch()

    script = r"printf '10%%\rfirst ha'; until [ -e seen ]; do sleep 0.01; done; echo lf; printf end >&2; exit 3"
    finished = commands.follow(shell(script, tmp_path), on_lines, timeout=60)
    assert seen == ["10%", "first half"]
    assert (finished.code, finished.out, finished.err) == (3, "10%\rfirst half\n", "end")


@pytest.mark.parametrize("then", ["while :; do echo $$; sleep 0.01; done", "exec sleep 600 >&- 2>&-"])
def test_a_followed_program_is_ended_when_its_time_is_over_whether_it_prints_or_not(tmp_path, then):
    seen = []
    with pytest.raises(TimedOutError, match="sh did not finish within 1 s"):
        commands.follow(shell(f"echo $$; {then}", tmp_path), seen.extend, timeout=1)
    assert not psutil.pid_exists(int(seen[0]))
