import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from werkmeister.base.errors import InputError
from werkmeister.parts.notes import ledger, questions, reading
from werkmeister.parts.notes.ledger import Draft

CLEAN = "---\ntype: decision\nstatus: decided\nauthor: user\nrefs: [a.py, b.py]\n---\n\n# Use Redis\n\nIt is there.\n"
NAME = ".werkmeister/notes/001-decision-use-redis.md"
SPELLINGS = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "double quotes": CLEAN.replace(": decided", ': "decided"'),
    "single quotes and a comment": CLEAN.replace(": decided", ": 'Decided' # by phone"),
    "upper case": CLEAN.replace("status: decided", "Status: DECIDED"),
    "comments": CLEAN.replace(": decided", ": decided  # it's final\n# so: there").replace("user", "user # me"),
    "trailing spaces": CLEAN.replace("---\n", "--- \n").replace("decided", "decided \t"),
    "no-break space": CLEAN.replace("# Use", "#\xa0Use"),
    "blank first line": "\n" + CLEAN,
    "block list": CLEAN.replace(" [a.py, b.py]", "\n- a.py  # first\n- 'b.py'"),
    "list on several lines": CLEAN.replace("[a.py, b.py]", '[\n  "a.py",\n  b.py,\n]'),
    "value on the next line": CLEAN.replace(": decided", ":\n  decided"),
    "type only in the name": CLEAN.replace("type: decision\n", ""),
    "other keys": CLEAN.replace("author:", "summary: |\n  status: open\n  more\nauthor:"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_note_reads_the_same_however_it_was_saved(workspace, spelling):
    content = SPELLINGS[spelling]
    (workspace / NAME).write_bytes(content if isinstance(content, bytes) else content.encode())
    clean = reading.Note(1, NAME, "decision", "Use Redis", "decided", None, "user", ("a.py", "b.py"), "It is there.")
    assert reading.everything(workspace) == [clean]
    assert ledger.supersede(workspace, 1) == replace(clean, status="superseded")


@pytest.mark.parametrize(
    "head", ["---\nstatus:\n---\n", "---\n---\n", '---\nstatus: ""\n---\n', "---\nstatus: ~\n---\n", ""]
)
def test_an_empty_status_and_an_empty_front_matter_both_mean_no_status(workspace, head):
    (workspace / NAME).write_text(f"{head}# Use Redis\n\nstatus: decided\n")
    (note,) = reading.everything(workspace)
    assert (note.type, note.status, note.problem) == ("decision", None, None)
    assert ledger.decide(workspace, "001") == replace(note, status="decided")


@pytest.mark.parametrize(
    "title", ["../../../escape", "/etc/passwd", "..", "a\nstatus: decided\n---", "数据库", "x" * 5000]
)
def test_a_title_cannot_write_outside_the_notes_folder(workspace, title):
    before = set(workspace.parent.rglob("*"))
    note = ledger.add(workspace, Draft("decision", title))
    (made,) = set(workspace.parent.rglob("*")) - before
    assert made.parent == workspace / ".werkmeister/notes"
    assert (note.title, note.status) == (" ".join(title.split()), "open")


@pytest.mark.parametrize(
    ("draft", "message"),
    [
        (Draft("../decison", "a"), 'Did you mean "decision"'),
        (Draft("decision", "a", status="done"), "Known: decided, graduated, open, superseded"),
        (Draft("Use Redis", ""), 'type cannot be "Use Redis"'),
        (Draft("handoff", "a", phase="implementation"), 'Did you mean "implement"'),
        (Draft("decision", " "), "needs a title"),
        (Draft("decision", "a", "\0"), "must be UTF-8 text"),
    ],
)
def test_a_bad_note_is_refused_before_anything_is_written(workspace, draft, message):
    with pytest.raises(InputError, match=message):
        ledger.add(workspace, draft)
    assert reading.paths(workspace) == []


_WORDS = (
    st.text("ab ,:#'\"[]{}\\-é~", min_size=1, max_size=8)
    .map(ledger.one_line)
    .filter(lambda text: text not in ("", "~"))
)


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
@given(author=_WORDS, refs=st.lists(_WORDS, max_size=3))
def test_what_is_written_is_yaml_and_reads_back(tmp_path_factory, author, refs):
    workspace = tmp_path_factory.mktemp("n")
    note = ledger.add(workspace, Draft("finding", "t", "---\nbody", author=author, refs=refs))
    head = yaml.safe_load((workspace / note.path).read_text().split("\n---\n")[0])
    assert (head["author"], head["refs"]) == (note.author, list(note.refs)) == (author, refs)
    assert note.body == "---\nbody"


def test_writers_at_the_same_moment_never_take_one_number(machine, workspace):
    script = (
        "import sys, pathlib\n"
        f"from {ledger.__package__} import ledger\n"
        "print(flush=True); sys.stdin.read()\n"
        "for n in range(15): ledger.add(pathlib.Path.cwd(), ledger.Draft(sys.argv[1], f'{sys.argv[1]} {n}'))"
    )
    kinds = ("finding", "decision", "attempt", "contract")
    writers = [machine.spawn(sys.executable, "-c", script, kind, cwd=workspace, stdin=-1) for kind in kinds]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor(8) as pool:
        ended = [pool.submit(writer.communicate) for writer in writers]
        list(pool.map(lambda n: ledger.add(workspace, Draft("handoff", f"thread {n}")), range(20)))
    assert [each.result()[1] for each in ended] == [""] * 4
    assert [note.number for note in reading.everything(workspace)] == list(range(1, 81))


def test_notes_of_the_older_folder_are_read_and_numbering_goes_on_past_999(workspace):
    (workspace / ".sandbox/notes").mkdir(parents=True)
    (workspace / ".sandbox/notes/999-decision-old.md").write_text(CLEAN)
    (workspace / ".sandbox/notes/README.md").write_text("---\nnot a note")
    assert ledger.add(workspace, Draft("finding", "new")).path == ".werkmeister/notes/1000-finding-new.md"
    assert [note.title for note in reading.everything(workspace)] == ["Use Redis", "new"]


def test_of_several_open_questions_an_answer_closes_only_the_one_that_it_names(workspace):
    ledger.add(workspace, Draft("handoff", "next", questions=["Which store?", "Which port?"]))
    for unclear in (None, "which", "3", "#3"):
        with pytest.raises(InputError, match=r"1\. Which store\?\n  2\. Which port\?"):
            ledger.answer(workspace, "Redis", unclear)
    assert ledger.answer(workspace, "Blue", "What colour?").closed is None
    first = ledger.answer(workspace, "Redis", "STORE")
    assert (first.closed, first.still_open, reading.find(workspace, 1).status) == (
        "Which store?",
        ["Which port?"],
        "open",
    )
    assert ledger.answer(workspace, "6379").closed == "Which port?"
    assert reading.find(workspace, 1).status == "decided"


@pytest.mark.parametrize("place", ["2", " 2", "2.", "2)", "#2", "Q2", "Question 2"])
def test_a_question_is_named_by_its_number_however_that_is_written(workspace, place):
    ledger.add(workspace, Draft("handoff", "next", questions=["Is it 2?", "Which port?"]))
    assert ledger.answer(workspace, "6379", place).closed == "Which port?"


def test_a_note_says_only_what_supersedes_it_now(workspace):
    first, _second, third = (ledger.add(workspace, Draft("decision", title, "Why.", "decided")) for title in "abc")
    for by in (2, 3, 3, None):
        superseded = ledger.supersede(workspace, 1, by)
    assert superseded.body == f"Why.\n\nSuperseded by {third.path}."
    assert ledger.decide(workspace, 1) == first


def test_a_file_that_is_meant_as_a_note_and_does_not_count_as_one_is_named(workspace):
    for name in ("decision-a.md", "002-decision-b.MD", "003_c.md", "README.md", ".#004-decision-d.md", "chart.png"):
        (workspace / ledger.FOLDER / name).write_text("# A title\n")
    said = [*reading.strays(workspace), *reading.complaints(reading.everything(workspace))]
    assert [line.removeprefix(f"{ledger.FOLDER}/").partition(". ")[0] for line in said] == [
        "002-decision-b.MD is not read as a note",
        "decision-a.md is not read as a note",
        "003_c.md has no type",
    ]


@pytest.mark.parametrize(
    "section",
    ["Is it\nworth it?", "* Is it\n  worth it?", "1. Is it worth it?\n- [x] Done?", "-\t[ ]\xa0Is it\n\tworth it?"],
)
def test_a_question_is_found_in_a_hand_written_handoff(workspace, section):
    path = workspace / ".werkmeister/notes/001-handoff-mine.md"
    path.write_text(
        "---\nx-mine: kept\nphase: my own\n---\n"
        f"# Mine\n\n### Open question\n\n{section}\n\n## Next\n\n- not a question\n"
    )
    assert ledger.answer(workspace, "Yes").closed == "Is it worth it?"
    assert questions.still_open(path.read_text()) == []
    assert "x-mine: kept\n" in path.read_text()
    assert path.read_text().endswith("\n\n## Next\n\n- not a question\n")


def test_the_commands_keep_a_ledger_from_any_folder_of_the_workspace(machine, workspace):
    (folder := workspace / "app/src").mkdir(parents=True)

    def notes(*arguments, **options):
        return machine.cli("notes", *arguments, cwd=folder, **options)

    assert notes("add", "decision", "Use Redis", "--body", "-", input="a `b` {{ c }}").out == f"{workspace / NAME}\n"
    notes("add", "decision", "--ref", "a.py", "--", "--fast wins")
    notes("decide", "2")
    notes("supersede", "1", "--by", "2")
    (workspace / ".werkmeister/notes/003-finding-torn.md").write_text("---\ntype: finding\n")
    (workspace / ".werkmeister/notes/finding-unnumbered.md").touch()
    listed = notes("list")
    assert "finding-unnumbered.md is not read as a note" in listed.err
    assert listed.out.splitlines() == [
        "001  decision  superseded  Use Redis",
        "002  decision  decided     --fast wins",
        "003  finding   unreadable  torn",
    ]
    assert "003-finding-torn.md cannot be read: its front matter has no closing ---" in listed.err
    assert "a `b` {{ c }}\n\nSuperseded by .werkmeister/notes/002-decision-fast-wins.md." in notes("show", "1").out
    assert [note["refs"] for note in json.loads(notes("list", "--status", "decided", "--json").out)["notes"]] == [
        ["a.py"]
    ]
    missing = notes("show", "9", ok=False)
    assert (missing.code, missing.err) == (2, f'error: There is no note "9" in {workspace}. The newest is 003.\n')
