"""From a list of names to a gradebook."""

import csv
import json
import shutil
from fractions import Fraction as F
from itertools import islice
from pathlib import Path

import pytest

import qp_svm
import validation
from qp_svm.derivation.marking import mark, read_work
from qp_svm.derivation.marking.forms import model_answer
from qp_svm.derivation.marking.steps import steps_of
from validation.cli import main
from validation.coursework.names import as_cell, file_stem
from validation.coursework.sheets.folder import draw_sheets
from validation.coursework.sheets.problems import Recipe, problems, proved_answer

NAMES = ["Ada Lovelace", "Zoë", "=1+1", "../<script>$x$", "007"]
STEMS = ["Ada Lovelace", "Zoë", "=1+1", "_.__script_$x$", "007"]
SHEET = ["sheet", "names.txt", "--out", "hw", "--seed", "7"]
MARK = ["mark", "hw", "in", "--csv", "grades.csv"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def set_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    (folder / "names.txt").write_text("\r\n\r\n".join(NAMES), encoding="utf-8-sig")
    assert (
        main(["sheet", str(folder / "names.txt"), "--out", str(folder / "hw"), "--seed", "7"]) == 0
    )
    (folder / "in").mkdir()
    return folder


@pytest.fixture
def course(set_once, tmp_path, monkeypatch):
    shutil.copytree(set_once, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def hand_in(stem, name=None):
    shutil.copy(f"hw/solutions/{stem}.txt", f"in/{name or stem + '.txt'}")


def grades(*options, status=0):
    assert main([*MARK, *options]) == status
    with open("grades.csv", encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("C", [None, F(1), F(1, 4)])
@pytest.mark.parametrize(
    ("kernel", "features"), [("linear", 1), ("linear", 3), ("poly", 1), ("poly", 2)]
)
def test_problems_have_short_fractions_and_one_optimum(kernel, features, C):
    drawn = list(islice(problems(Recipe(5, features, kernel, C), "seed"), 3))
    assert len(drawn) == 3
    for problem in drawn:
        truth, steps = qp_svm.solve(problem), steps_of(problem)
        e = truth.exact
        assert truth.alpha_unique and e.b_interval[0] == e.b_interval[1]
        assert problem.X.shape == (5, features) and len(set(problem.first_copy)) == 5
        assert all(x.denominator <= 40 for x in (*e.alpha, e.b, *(e.w or ())))
        assert (min(problem.y * truth.decision_values) < 1) == (C is not None)
        assert mark(truth, read_work(problem, model_answer(truth, steps)), steps)


@pytest.mark.parametrize(("recipe", "answers"), [(Recipe(), 60), (Recipe(2, 1, "poly"), 12)])
def test_everyone_has_other_points_and_if_possible_another_answer(tmp_path, recipe, answers):
    names = [str(k) for k in range(max(answers, 18))]
    drawn = [sheet.problem for sheet in draw_sheets(names, tmp_path, "1", recipe, "")]
    assert len({str(sorted(zip(p.X.tolist(), p.y, strict=True))) for p in drawn}) == len(names)
    assert len(set(map(proved_answer, drawn))) >= answers


def test_the_files_are_apart_and_named_safely(course):
    assert {path.name for path in Path().iterdir()} == {"names.txt", "hw", "in"}
    assert {path.stem for path in Path("hw/key").iterdir()} == set(STEMS)
    cases = validation.load_cases("hw/key")
    assert {case.name for case in cases} == set(NAMES)
    assert len({tuple(qp_svm.solve(case.problem).exact.w) for case in cases}) > 1
    for folder in ("questions", "solutions"):
        page = Path(f"hw/{folder}/{STEMS[3]}.html").read_text("utf-8")
        assert "<script>" not in page and "../&lt;script&gt;$x$" in page
    pages = (
        Path(f"hw/{folder}/Zoë.html").read_text("utf-8") for folder in ("questions", "solutions")
    )
    assert [page.count("<svg") for page in pages] == [0, 1]


def test_the_same_seed_gives_the_same_problem_and_another_seed_another(course):
    Path("one.txt").write_text("Zoë", encoding="utf-8")
    for seed in "78":
        assert main(["sheet", "one.txt", "--out", seed, "--seed", seed]) == 0
    first, same, other = (Path(out, "key/Zoë.json").read_bytes() for out in ("hw", "7", "8"))
    assert first == same and json.loads(first)["X"] != json.loads(other)["X"]


def test_a_late_student_is_added_and_no_file_is_replaced(course, capsys):
    Path("hw/questions/Zoë.txt").write_text("edited")
    before = contents("hw")
    Path("names.txt").write_text("\n".join(["Late", *NAMES]), encoding="utf-8")
    assert main(SHEET) == 0
    assert main([*SHEET[:-1], "8"]) == main([*SHEET, "--size", "5"]) == 2
    Path("names.txt").write_text("New")
    Path("hw/solutions/New.txt").write_text("mine")
    assert main(SHEET) == 2
    after = contents("hw")
    assert before.items() <= after.items() and len(after) == len(before) + 6
    assert "will not replace" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        ("Ann\nann", [], "would share a file"),
        ("\n", [], "one on each line"),
        ("Ann", ["--kernel", "rbf"], "linear or poly"),
        ("Ann", ["--size", "13"], "at most 12"),
        ("Ann", ["--margin", "hard", "-C", "1"], "does not go with"),
        ("Ann", ["--steps", "w", "--kernel", "poly"], "w cannot be set"),
        ("Ann", ["--steps", "alhpa"], "did you mean alpha"),
    ],
)
def test_a_sheet_that_cannot_be_set_writes_nothing(course, capsys, names, options, cause):
    Path("names.txt").write_text(names)
    assert main(["sheet", "names.txt", "--out", "new", "--seed", "1", *options]) == 2
    assert cause in capsys.readouterr().err and not Path("new").exists()


def test_each_student_gets_a_row_and_a_page(course):
    hand_in("Ada Lovelace", "ada_lovelace.TXT")
    hand_in("Ada Lovelace", "Zoë.txt")
    shutil.copy("hw/questions/007.txt", "in")
    rows = grades()
    assert Path("grades.csv").read_bytes().startswith(b"student,score,out_of,")
    assert {name: row["status"] for name, row in rows.items()} == {
        "Ada Lovelace": "marked",
        "Zoë": "marked",
        "'=1+1": "missing",
        "../<script>$x$": "missing",
        "'007": "marked",
    }
    assert rows["Ada Lovelace"]["score"] == rows["Ada Lovelace"]["out_of"] == "5"
    assert (
        float(rows["Zoë"]["score"]) < 3 and rows["'007"]["score"] == rows["'=1+1"]["score"] == "0"
    )
    assert {path.stem for path in Path("hw/feedback").iterdir()} == set(STEMS)
    assert "Score: 5 out of 5" in Path("hw/feedback/Ada Lovelace.html").read_text("utf-8")
    assert "<script>" not in Path(f"hw/feedback/{STEMS[3]}.html").read_text("utf-8")
    assert not Path("hw/review.html").exists() and not Path("hw/decisions.txt").exists()


def test_credit_for_following_through(course):
    exact = json.loads(Path("hw/key/Zoë.json").read_bytes())["answer"]["exact"]
    form = Path("hw/questions/Zoë.txt").read_text("utf-8")
    for step in ("alpha", "w"):
        form = form.replace(f"\n{step} = ", f"\n{step} = 3({', '.join(exact[step])})")
    Path("in/Zoë.txt").write_text(form, encoding="utf-8")
    Path("in/007.txt").write_text("alpha = 0, 0, 0, 0\nw = 0, 0\nmargin = inf")
    rows = grades()
    assert [rows["Zoë"][column] for column in ("score", "alpha", "w")] == ["0.5", "0", "0.5"]
    assert "wrong-scale" in rows["Zoë"]["note"] and "blank: b" in rows["Zoë"]["note"]
    assert rows["'007"]["score"] == "0"
    assert "It should be" in Path("hw/feedback/Zoë.html").read_text("utf-8")
    assert grades("--follow-through", "1", "--hints")["Zoë"]["score"] == "1"
    assert "should be" not in Path("hw/feedback/Zoë.html").read_text("utf-8")


def test_steps_are_worth_what_the_sheet_says(course):
    Path("names.txt").write_text("Ann")
    shutil.rmtree("hw")
    assert main([*SHEET, "--margin", "soft", "--steps", "dual:2.5, slack, L:3"]) == 0
    lines = Path("hw/solutions/Ann.txt").read_text("utf-8").splitlines()
    Path("in/Ann.txt").write_text("\n".join(lines[1:]), encoding="utf-8")
    row = grades("--pictures")["Ann"]
    assert (row["score"], row["out_of"], row["note"]) == ("3.5", "6.5", "blank: lagrangian")
    assert "<svg" in Path("hw/feedback/Ann.html").read_text("utf-8")


def test_marking_again_keeps_what_it_replaces(course):
    grades()
    assert grades() and not Path("hw/earlier").exists()
    edited = Path("grades.csv").read_bytes() + b"a teacher's note"
    Path("grades.csv").write_bytes(edited)
    hand_in("Zoë")
    assert grades()["Zoë"]["score"] == "5"
    assert Path("hw/earlier/grades.1.csv").read_bytes() == edited
    assert Path("hw/earlier/Zoë.1.html").exists()
    before = contents(".")
    for other in ("names.txt", "in/Zoë.txt", "hw/key/007.json"):
        assert main([*MARK[:-1], other]) == 2
    assert contents(".") == before


def test_a_damaged_key_gives_no_score_and_stops_nothing(course):
    Path("hw/key/Zoë.json").write_text("{")
    hand_in("007")
    rows = grades(status=3)
    assert (rows["Zoë"]["score"], rows["Zoë"]["status"]) == ("", "not marked")
    assert rows["'007"]["score"] == "5"


@pytest.mark.parametrize("name", ["=A1", "+1", "-2+3", "@x", "＝1", "007", "1e5", "3/4", "1" * 17])
def test_a_spreadsheet_gets_text(name):
    assert as_cell(name) == f"'{name}"


@pytest.mark.parametrize("name", ["O'Brien, Pat", "李雷", "20240117", "J. R. Smith"])
def test_an_ordinary_name_is_left_alone(name):
    assert as_cell(name) == file_stem(name) == name


def test_nor_does_a_formula_follow_a_semicolon():
    assert as_cell("a;=1+1") == "a;'=1+1"


def test_windows_can_hold_every_file():
    assert list(map(file_stem, ["CON", "a:b", "Jr.", "Conrad"])) == ["_CON", "a_b", "Jr_", "Conrad"]
