"""Noticing changed files, in a real checkout."""

import hashlib
import os
import shutil

import pytest

from werkmeister.drivers.git_changes import Surveyor
from werkmeister.model.path_patterns import Pattern, split
from werkmeister.parts.stack.watching import Watch

FILES = {"src/a.py": "a", "src/deep/b.sql": "b", "docs/c.sql": "c", ".gitignore": "dist\n*.local\nnode_modules\n"}


@pytest.mark.parametrize(
    ("pattern", "script", "changed"),
    [
        ("src", "echo new > src/a.py", ["src/a.py"]),
        ("src", "echo new > 'src/n e w'", ["src/n e w"]),
        ("src", "rm src/a.py", ["src/a.py"]),
        ("src", "rm -r src", ["src", "src/untracked"]),
        ("src", "rm src/untracked", ["src/untracked"]),
        ("src", "echo new > src/a.py; git commit -qam new", ["src/a.py"]),
        ("src", "git update-index --skip-worktree src/a.py; echo new > src/a.py", ["src/a.py"]),
        ("src", "git init -q src/inner; echo new > src/inner/d", ["src/inner/d"]),
        ("src", "echo new > src/settings.local", ["src/settings.local"]),
        ("src", "git add -A; git commit -qm same; touch src/a.py src/untracked; echo new > docs/c.sql", []),
        ("dist/js", "echo new > dist/js/app.js", ["dist/js/app.js"]),
        ("dist/js", "echo new > dist/other", []),
        ("linked/*", "echo new > src/deep/b.sql", ["linked/deep/b.sql"]),
        ("*/*.sql", "echo new > docs/c.sql; echo new > src/deep/b.sql", ["docs/c.sql"]),
        ("**/*.sql", "mkdir node_modules; touch node_modules/d.sql src/e.py src/deep/f.sql", ["src/deep/f.sql"]),
    ],
)
def test_a_watch_names_what_changed(machine, pattern, script, changed):
    repo = machine.repo("app", files=FILES)
    machine.run("sh", "-ec", "mkdir -p dist/js; touch dist/js/app.js src/untracked; ln -s src linked", cwd=repo)

    def watch():
        return Watch(repo, [Pattern(split(pattern), matches_hidden=False)], with_ignored=True)

    record = watch().record(Surveyor(machine.environment))
    assert watch().changes(Surveyor(machine.environment), record) == []
    machine.run("sh", "-ec", script, cwd=repo)
    assert watch().changes(Surveyor(machine.environment), record) == changed


def test_a_look_at_unchanged_files_reads_none_and_lists_no_node_modules(machine, monkeypatch):
    repo = machine.repo("app", files=FILES)
    machine.write(repo / "node_modules" / "a" / "index.js", "a")
    machine.write(repo / "src" / "untracked", "b")
    patterns = [Pattern(("**",))]
    record = Watch(repo, patterns, with_ignored=True).record(Surveyor(machine.environment))
    assert list(record["files"]) == ["src/untracked"]
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        patch.delattr(os, "scandir")
        assert Watch(repo, patterns, with_ignored=True).changes(Surveyor(machine.environment), record) == []
    shutil.rmtree(repo / ".git")
    assert "src/a.py" in Watch(repo, patterns).record(Surveyor(machine.environment))["files"]
