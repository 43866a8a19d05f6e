import shutil

from tests.support.machine import process


def repos(machine, feature="x"):
    found = machine.module("sandbox_info", feature=feature)["status"]["features"][0]["repos"]
    return {repo["name"]: (repo["branch"], repo["dirty"], repo["changes"], repo["ahead"]) for repo in found}


def test_status_shows_each_repos_branch_dirty_state_and_commits_ahead(machine):
    api = machine.repo("api", {"api": process()})
    machine.repo("web", {"web": process()})
    machine.up("feat/x", start=False)
    assert repos(machine, "feat/x") == dict.fromkeys(("api", "web"), ("feat/x", False, 0, 0))

    worktree = machine.workspace("feat-x") / "api"
    machine.commit(api, {"on-main.txt": "later"})
    machine.commit(worktree)
    machine.commit(worktree)
    (worktree / "text.txt").write_text("edited")
    (worktree / "# new\nfile").touch()
    machine.git(machine.workspace("feat-x") / "web", "switch", "--detach")
    before = machine.files()
    assert repos(machine, "feat/x") == {"api": ("feat/x", True, 2, 2), "web": (None, False, 0, 0)}
    assert machine.files() == before
    rows = [line.split() for line in machine.module("sandbox_info")["summary"]]
    assert ["feat/x", "-", "api", "feat/x", "2", "2", "uncommitted"] in rows


def test_commits_are_counted_from_the_features_base_and_a_missing_base_is_not_zero(machine):
    repo = machine.repo("api", {"api": process()})
    machine.git(repo, "switch", "--create", "release")
    machine.commit(repo)
    machine.git(repo, "switch", "main")
    machine.up("x", base="release", start=False)
    machine.commit(machine.workspace("x") / "api")
    assert repos(machine)["api"][3] == 1
    machine.git(repo, "branch", "-D", "release")
    assert repos(machine)["api"] == ("x", False, 0, None)


def test_the_default_base_is_the_remotes_default_branch(machine):
    origin = machine.repo("origin", {"api": process()})
    machine.git(origin, "branch", "--move", "trunk")
    machine.git(machine.repos, "clone", "origin", "api")
    machine.up("x", repos="api", start=False)
    machine.commit(machine.workspace("x") / "api")
    assert repos(machine)["api"][3] == 1


def test_a_standalone_feature_shows_the_shared_checkout(machine):
    machine.repo("api", {"api": process()})
    machine.up("x", standalone=True, start=False)
    assert repos(machine) == {"api": ("main", False, 0, 0)}


def test_a_repo_that_cannot_be_asked_says_so_and_hides_no_other(machine):
    machine.repo("api", {"api": process()})
    machine.repo("web", {"web": process()})
    machine.up("x", start=False)
    shutil.rmtree(machine.workspace("x") / "api")
    assert repos(machine) == {"api": (None, None, None, None), "web": ("x", False, 0, 0)}
    assert any("is not a git checkout any more" in line for line in machine.module("sandbox_info")["summary"])
