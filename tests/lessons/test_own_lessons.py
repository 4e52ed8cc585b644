"""A teacher's folder: how it is read, its mistakes, edits during a class, and the command that runs its solutions."""

import asyncio
import re
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from tests.support.servers import ROOT, wait_for
from tools_app.workshops.lessons import catalogue
from tools_app.workshops.lessons.folder import Folder

QUIZ = "title: T\ntask: Answer.\ngoals: [{text: Sure, options: [yes, no], answer: yes}]\n"
WEATHER = "title: T\ntask: Ask.\ntools: [{like: get_weather}]\n"


@pytest.fixture
def write(tmp_path, settings):
    settings.PLAYGROUND_LESSONS = str(tmp_path)

    def write(name, text=QUIZ):
        (tmp_path / f"{name}.md").write_text("Text.")
        (tmp_path / f"{name}.yaml").write_text(text)

    return write


def mistakes_in(folder):
    return list(map(str, asyncio.run(folder.mistakes())))


def run_solutions(folder):
    return subprocess.run(
        [sys.executable, ROOT / "manage.py", "lessons", folder], capture_output=True, text=True
    )


def test_a_teachers_folder_adds_lessons_however_the_files_were_saved(client, workspace, settings, tmp_path):
    (tmp_path / "11 Our café.md").write_bytes("Read **this**.\r\n".encode("utf-8-sig"))
    (tmp_path / "11 Our café.yaml").write_bytes(
        f"{QUIZ}hint: Say `yes`.".replace("\n", "\r\n").encode("utf-16")
    )
    settings.PLAYGROUND_LESSONS = str(tmp_path)

    page = client.get("/lessons/our-cafe/").text
    assert ("Read <strong>this</strong>" in page, "Say <code>yes</code>" in page) == (True, True)
    [(yes, _), _] = catalogue()["our-cafe"].goals[0].choices
    assert "Passed" in client.post("/lessons/our-cafe/check/", {"goal-0": yes}).text


def test_numbers_set_the_order_and_two_of_one_name_are_a_mistake(write, tmp_path):
    for name in ("10-ten", "2-two", "extra", "1-one", "2.5-half", "3-quiz", "4-quiz"):
        write(name)
    folder = Folder(tmp_path)

    assert list(folder.lessons()) == ["one", "two", "half", "quiz", "ten", "extra"]
    [mistake] = mistakes_in(folder)
    assert mistake.startswith("4-quiz.yaml: It is left out, since 3-quiz.yaml is named “quiz” too.")


@pytest.mark.parametrize(
    ("options", "answer", "read"),
    [("[1, 2, 3]", 2, ["1", "2", "3"]), ("[true, false]", "true", ["true", "false"])],
)
def test_options_can_be_numbers_and_booleans(write, tmp_path, options, answer, read):
    write("quiz", f"title: 2027\ntask: T\ngoals: [{{text: Q, options: {options}, answer: {answer}}}]")

    assert Folder(tmp_path).lessons()["quiz"].goals[0].options == read


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("title: T\ntask: T\ngoals:\n  - {text: Nothing to do}", ", line 4: a goal has exactly one"),
        (
            "title: T\ntask: T\ngoals: [{text: So, who}]",
            ", line 3: who: there is no such field. .* in double quotes",
        ),
        (QUIZ + "hnit: Oops", ", line 4: hnit: there is no such field"),
        (
            QUIZ + "hint: a: b",
            ": This cannot be read: as YAML, mapping values .* at line 4.* in double quotes",
        ),
        (QUIZ + "tools:\n  - like: get_wether", ", line 4: tools: `like` is get_wether, and must be one of"),
        (
            WEATHER + "goals:\n  - text: Ask.\n    turn:\n      - kind: result\n        tool: get_wether",
            ", line 8: The lesson has no tool named get_wether, .* Did you mean get_weather",
        ),
        (
            WEATHER + "goals:\n  - {text: Ask., turn: [{kind: never_calls, tool: pya}]}",
            ", line 5: .* named pya",
        ),
        (WEATHER + "goals:\n  - {text: Ask., tool: {name: get_wether}}", ", line 5: .* named get_wether"),
        (
            QUIZ + "script:\n  rules:\n    - {phrases: [a], replies: [{calls: [{tool: b}]}]}",
            ", line 6: .* named b,",
        ),
        (
            QUIZ
            + "tools:\n  - name: pay\n    implementation:\n      kind: python\n      source: 'def pay(:'",
            ", line 8: pay: ",
        ),
        (QUIZ + "solution:\n  code: {old: new}", ", line 5: The lesson’s Python does not hold “old”"),
        (
            QUIZ + "solution:\n  tools:\n    - {name: a, efect: read}",
            ", line 6: solution.tools.0.efect: there is no",
        ),
    ],
)
def test_a_mistake_is_named_by_its_file_and_line(write, tmp_path, text, mistake):
    write("mine", text)

    [found] = mistakes_in(Folder(tmp_path))

    assert re.match(rf"mine\.yaml{mistake}", found), found


def test_a_slip_keeps_the_last_version_and_a_missing_file_is_named(write, tmp_path):
    write("mine")
    folder = Folder(tmp_path)
    before = folder.lessons()

    (tmp_path / "mine.md").unlink()
    assert (folder.lessons(), mistakes_in(folder)) == (
        before,
        ["mine.md: It cannot be read: No such file or directory."],
    )
    write("mine", QUIZ.replace("title: T", "title: U"))
    assert (folder.lessons()["mine"].title, mistakes_in(folder)) == ("U", [])
    (tmp_path / "mine.yaml").unlink()
    assert folder.lessons() == {}
    assert "It holds no lesson" in mistakes_in(folder)[0]


def test_a_folder_that_is_not_there_stops_the_server(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_LESSONS", "")
    settings.PLAYGROUND_LESSONS = ""

    with pytest.raises(CommandError, match="lesons is not a folder"):
        call_command("serve", lessons=tmp_path / "lesons")


@pytest.mark.postgres
def test_an_answer_stays_with_its_question_when_the_teacher_moves_things(api, client, workspace, write):
    first, second = "{text: A, options: [x, y], answer: x}", "{text: B, options: [%s], answer: q}"
    write("quiz", f"title: T\ntask: T\ngoals: [{first}, {second % 'p, q'}]")
    before = catalogue()["quiz"]
    page = {"version": before.goals_version, "goal-0": before.goals[0].choices[1][0]}
    api.ok("lessons/quiz/check", {"answers": {1: 1}})

    write("quiz", f"title: T\ntask: T\ngoals: [{second % 'q, r, p'}, {first}]")

    wait_for(lambda: workspace.progress.get().answers == {"0": 0})
    assert client.post("/lessons/quiz/check/", page)["HX-Reswap"] == "innerHTML"
    goals = api.ok("lessons/quiz/check", {})["goals"]
    assert [(goal["answer"], goal["is_met"]) for goal in goals] == [("q", True), ("y", False)]


def test_the_manuals_lesson_is_passed_by_its_solution_and_others_say_why_they_fail(write, tmp_path):
    sample = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/lessons.md").read_text("utf-8"), re.DOTALL)[1]
    write("1-sample", sample)
    write("2-unsolved", sample.partition("solution:")[0] + "solution: {}")
    write("3-free", QUIZ + "solution: {system: Be brief.}")
    write("4-quiz")

    done = run_solutions(tmp_path)

    said = [line.partition(" is not met")[0] for line in done.stdout.splitlines() if " got " not in line]
    assert said == [
        "sample: passed",
        *("unsolved: FAILED", "  Goal 1"),
        *("free: FAILED", "  Every goal is met without the solution’s changes."),
        "quiz: not run: it has no `solution`",
    ]
    assert done.returncode == 1


def test_the_command_names_a_mistake_and_exits_with_2(write, tmp_path):
    write("mine", QUIZ + '"\\e[2J": 1')

    done = run_solutions(tmp_path)

    assert (done.stdout, done.returncode) == ("mine.yaml, line 4:  [2J: there is no such field.\n", 2)


def test_an_author_who_edits_a_tool_gets_it_and_keeps_only_what_they_changed_by_hand(
    api, client, workspace, write
):
    def save(description):
        write("quiz", QUIZ + f"tools: [{{like: get_weather, description: {description}}}]")
        client.get("/lessons/quiz/")
        return workspace.tools.get(lesson="quiz")

    save("First")
    tool = api.ok(f"tools/{save('Second').id}")
    api.ok(f"tools/{tool['id']}", tool | {"description": "Mine"}, "PUT")

    assert save("Third").summary == "Third"
    assert [each.summary for each in workspace.tools.filter(lesson="", is_example=False)] == ["Mine"]
