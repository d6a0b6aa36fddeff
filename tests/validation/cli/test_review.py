"""Submissions as they arrive, what waits for the teacher, and the teacher's decisions."""

import csv
import io
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from validation.cli import main
from validation.coursework.marks import files
from validation.coursework.marks.owners import Roster

ADA, ZOE, PAT = "Ada Ng", "Zoë Łuk", "O'Brien, Pat"
POINTS = "3,3,+1; 4,3,+1; 1,1,-1"
RIGHT = "alpha = (1/4, 0, 1/4)\nw = (1/2, 1/2)\nb = -2\nsupport_vectors = 1, 3\nmargin = √2\n"
LINES = RIGHT.splitlines()
DUAL = "dual = 9a1^2 + 12.5a2^2 + a3^2 + 21a1a2 - 6a1a3 - 7a2a3 - a1 - a2 - a3"
RELEASED = Path(__file__).parents[2] / "released" / "class"


@pytest.fixture(scope="module")
def set_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "names.txt").write_text("\n".join([ADA, ZOE, PAT]), encoding="utf-8")
    sheet = ["sheet", str(folder / "names.txt"), "--out", str(folder / "hw"), "--points", POINTS]
    assert main(sheet) == 0
    return folder


@pytest.fixture(autouse=True)
def course(set_once, tmp_path, monkeypatch):
    shutil.copytree(set_once, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def hand_in(contents):
    for name, content in contents.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(as_bytes(content))


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in contents.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def scores(*options, source="in", folder="hw"):
    """Each student's score, or their status if they have none. The exit status must agree."""
    status = main(["mark", folder, source, "--csv", "grades.csv", *options])
    found = {name: row["score"] or row["status"] for name, row in rows().items()}
    assert status == (3 if "review" in found.values() else 0)
    return found


def rows():
    with open("grades.csv", encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def page(name):
    return Path("hw", f"{name}.html").read_text("utf-8")


def decide(item, decision):
    """Fill in the first empty line for this item."""
    path = Path("hw/decisions.txt")
    text, count = re.subn(
        f"(?m)^{item}: $", f"{item}: {decision}", path.read_text("utf-8"), count=1
    )
    assert count
    path.write_text(text, encoding="utf-8-sig")


def new_sheet(*options):
    shutil.rmtree("hw")
    Path("names.txt").write_text(ADA)
    return main(["sheet", "names.txt", "--out", "hw", *options])


def word(*paragraphs):
    namespaces = (
        'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
    )
    body = "".join(
        f"<w:p>{text if '<' in text else f'<w:r><w:t>{text}</w:t></w:r>'}</w:p>"
        for text in paragraphs
    )
    relationship = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        '<Relationship Id="rId1" Target="word/document.xml" Type="http://schemas.openxmlformats.org'
        '/officeDocument/2006/relationships/officeDocument"/></Relationships>'
    )
    document = f"<w:document {namespaces}><w:body>{body}</w:body></w:document>"
    return zipped({"_rels/.rels": relationship, "word/document.xml": document})


def receipt(name, typed="There is no student submission text data for this assignment."):
    return f"Name: {name}\nAssignment: Week 5\n\nSubmission Field:\n{typed}\n\nComments:\nNone.\n"


WHEN = "attempt_2027-03-01-10-00-00"
SITES = {
    "Canvas": {
        "ngada_101_9001_work.txt": RIGHT,
        "łukzoë_LATE_102_9002_my answers-1.txt": RIGHT,
        "obrienpat_103_9003_hw_5.txt": RIGHT,
    },
    "Moodle": {
        "Ada Ng_101_assignsubmission_file/work.txt": RIGHT,
        "Zoe Luk_102_assignsubmission_file_/svm/work.md": RIGHT,
        "Pat OBrien_103_assignsubmission_file_work.txt": RIGHT,
        "__MACOSX/._work.txt": b"\0",
    },
    "Blackboard": {
        f"Week_5_an12_{WHEN}.txt": receipt("Ada Ng (an12)"),
        f"Week_5_an12_{WHEN}_work.txt": RIGHT,
        f"Week_5_zl3_{WHEN}.txt": receipt("Zoë Łuk (zl3)", RIGHT),
        f"Week_5_pob_{WHEN}_work.txt": f"# SVM exercise for {PAT}\n{RIGHT}",
    },
    "by hand": {
        "all/Ng, Ada/answers.txt": RIGHT,
        "all/hw5_zoe_luk (1).txt": RIGHT,
        "all/Untitled.txt": f"Name: Pat O’Brien\n{RIGHT}",
    },
}


@pytest.mark.parametrize("site", SITES)
def test_files_as_a_course_site_gives_them(site):
    hand_in(SITES[site])
    Path("all.zip").write_bytes(zipped(SITES[site]))
    assert scores() == scores(source="all.zip") == {ADA: "5", ZOE: "5", PAT: "5"}


@pytest.mark.parametrize("text", ["Ada Ngo", "Ada", "Mary Ada Ng", "A. Ng", "hw 7", "Wei, Li"])
def test_nobody_is_matched_by_a_near_guess(text):
    assert len(Roster([ADA, "7", "Li Wei", "Wei Li"]).named(text)) != 1


def test_names_that_differ_only_in_a_number_are_told_apart():
    assert Roster(["Group 1", "Group 2"]).named("hw5 group 2") == {"Group 2"}


def test_a_decision_is_kept_and_the_feedback_follows_it(capsys):
    work = RIGHT.replace("-2", "minus <b>two</b>")
    hand_in({"Ada Ng.txt": work, "Zoë Łuk.txt": RIGHT})
    assert scores() == {ADA: "review", ZOE: "5", PAT: "0"}
    assert "1 for review" in capsys.readouterr().out
    assert "b = minus &lt;b&gt;two&lt;/b&gt;" in page("review") and ">-2<" in page("review")
    assert "Score:" not in page(f"feedback/{ADA}") and rows()[ADA]["b"] == ""
    asked = Path("hw/decisions.txt").read_bytes()
    assert scores()[ADA] == "review" and Path("hw/decisions.txt").read_bytes() == asked

    decide("b", "0.75\nnote: Use <digits>.\nw: wrong")
    made = Path("hw/decisions.txt").read_bytes()
    assert scores()[ADA] == scores()[ADA] == "3.75"
    assert Path("hw/decisions.txt").read_bytes() == made
    assert "Score: 3.75" in page(f"feedback/{ADA}") and "Use &lt;digits" in page(f"feedback/{ADA}")
    assert "Nothing waits" in page("review")

    hand_in({"Ada Ng.txt": work.replace("two", "three")})  # the decision was about another file
    assert scores()[ADA] == "review"
    assert Path("hw/decisions.txt").read_bytes().startswith(made)


@pytest.mark.parametrize("lines", ["b: rihgt", "b: 2", "slack: right", "file: x", "[Ann]", "right"])
def test_a_decision_that_makes_no_sense_is_refused(lines, capsys):
    Path("hw/decisions.txt").write_text(f"[Ada Ng]\n{lines}\n")
    assert main(["mark", "hw", "in", "--csv", "grades.csv"]) == 2
    assert "decisions.txt, line 2" in capsys.readouterr().err and not Path("grades.csv").exists()


def test_a_missing_student_waits_while_a_file_has_no_owner():
    hand_in({"Ada Ngo.txt": RIGHT, "Zoë Łuk.txt": RIGHT})
    assert scores() == {ADA: "review", ZOE: "5", PAT: "review"}
    decide("file", "Ada Ngo.txt")
    assert scores() == {ADA: "5", ZOE: "5", PAT: "0"}


def test_a_blank_form_waits_while_a_file_has_no_owner():
    hand_in({"Ada Ng.txt": Path("hw/questions/Ada Ng.txt").read_bytes(), "Untitled.txt": RIGHT})
    assert scores()[ADA] == "review"


def test_no_file_is_asked_about_again_when_a_new_file_has_no_owner():
    hand_in({"Zoë Łuk.txt": RIGHT, "Pat OBrien.txt": RIGHT, "notes.txt": "Hello"})
    assert scores()[ADA] == "review"
    decide("file", "none")
    assert scores()[ADA] == "0"
    hand_in({"Untitled.txt": RIGHT})
    assert scores()[ADA] == "review"


@pytest.mark.parametrize("names", [["Untitled.txt"], ["Ada Ng.txt", "Ada Ng (2).txt"]])
def test_decisions_below_the_choice_of_a_file_are_followed(names):
    hand_in(dict(zip(names, [RIGHT, "b = 2"], strict=False)))
    assert scores()[ADA] == "review"
    decide("file", f"{names[0]}\nb: wrong\nnote: Late.\nnote: Name your file.")
    assert scores()[ADA] == "4" and "Late. Name your file." in page(f"feedback/{ADA}")


def test_the_last_decision_counts_and_one_that_lapses_is_reported(capsys):
    hand_in({"Ada Ng.txt": RIGHT.replace("-2", "minus two")})
    assert scores()[ADA] == "review"
    decide("b", "right\n[Ada Ng]\nb: 0.5")
    assert scores()[ADA] == "4.5" and "decisions" not in rows()[ADA]["note"]
    path = Path("hw/decisions.txt")
    path.write_bytes(path.read_bytes().replace(b"b: 0.5", b""))
    hand_in({"Ada Ng.txt": RIGHT.replace("-2", "2")})
    capsys.readouterr()
    assert scores()[ADA] == "4" and "other files" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_either_of_two_files_with_one_path_can_be_chosen():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("Ada Ng.txt", "b = -2")
        archive.writestr("Ada Ng.txt", RIGHT)
    assert scores(source="all.zip")[ADA] == "review"
    decide("file", "Ada Ng.txt #2")
    assert scores(source="all.zip")[ADA] == "5"


@pytest.mark.parametrize("path", ["ngada_{}_9_a.txt", "Ada Ng_{}_assignsubmission_file/a.txt"])
def test_a_site_does_not_tell_two_students_of_one_name_apart(path):
    Path("names.txt").write_text(f"{ADA} 2")
    assert main(["sheet", "names.txt", "--out", "hw", "--points", POINTS]) == 0
    hand_in({path.format(1): f"Name: {ADA}\nb = -2", path.format(2): RIGHT})
    found = scores()
    assert (found[ADA], found[f"{ADA} 2"]) == ("1", "review")


@pytest.mark.parametrize("start", ["=1+1", " =1+1", "@SUM(1)", "a;=1+1", "<script>"])
def test_a_files_name_stays_text(start):
    Path("all.zip").write_bytes(zipped({f"{start}\nb: right/Ada Ng.pdf": b"%PDF"}))
    assert scores(source="all.zip")[ADA] == scores(source="all.zip")[ADA] == "review"
    assert not re.search(r"(^|;) *[=@]", rows()[ADA]["note"])
    assert "<script>" not in page("review") + page(f"feedback/{ADA}")


def test_word_files_that_are_refused_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_TOTAL_BYTES", files.MAX_BYTES // 2)
    hand_in({"Ada Ng.docx": word(" " * 2**23)})
    assert main(["mark", "hw", "in", "--csv", "grades.csv"]) == 2


def test_two_submissions_wait_only_if_they_differ():
    hand_in({"Ada Ng.txt": RIGHT.replace("-2", "2"), "Ada Ng (2).txt": RIGHT})
    hand_in({"Zoë Łuk.txt": RIGHT, "Zoë Łuk (2).txt": f"# again\n{RIGHT}"})
    assert scores() == {ADA: "review", ZOE: "5", PAT: "0"}
    decide("file", "Ada Ng.txt")
    assert scores()[ADA] == "4"


def test_a_file_with_two_students_names_is_given_to_neither():
    hand_in({"ngada_1_2_work.txt": f"# SVM exercise for {ZOE}\n{RIGHT}"})
    assert set(scores().values()) == {"review"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("Ada Ng.pdf", b"%PDF-1.7", ".pdf"),
        ("Ada Ng.txt", b"%PDF-1.7", "not plain text"),
        ("Ada Ng.txt", "w = (½, ½)".encode("cp1252"), "--encoding"),
        ("Ada Ng.txt", "See my other file.", "no step"),
        ("Ada Ng.json", '{"w": [1, ', "not JSON"),
        ("Ada Ng.docx", b"PK", "Word"),
        (
            "Ada Ng.docx",
            word("b = -2", "<m:oMath><m:r><m:t>w=12</m:t></m:r></m:oMath>"),
            "equation",
        ),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_waits_with_its_cause(name, content, cause):
    hand_in({name: content})
    assert scores()[ADA] == "review" and cause in rows()[ADA]["note"]
    decide("alpha", "wrong\nall: right")
    assert scores()[ADA] == "4"


def test_word_and_another_encoding_are_read():
    power = '<w:r><w:t>margin = 2</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    document = word(*RIGHT.splitlines()[:-1], f"{power}<w:t>1/2</w:t></w:r>")
    windows = RIGHT.replace("1/2", "½").replace("√", "sqrt").encode("cp1252")
    hand_in({"Ada Ng.docx": document, "Zoë Łuk.txt": windows, "Pat O'Brien.txt": RIGHT})
    assert scores("--encoding", "cp1252") == {ADA: "5", ZOE: "5", PAT: "5"}
    assert main(["mark", "hw", "in", "--csv", "grades.csv", "--encoding", "zip"]) == 2


def test_what_was_typed_into_a_course_sites_text_box_is_read():
    rows = "".join(f"<tr><td><p>{x.replace(' = ', '</p></td><td>')}</td></tr>" for x in LINES)
    hand_in(
        {
            "Ada Ng_1_assignsubmission_onlinetext/onlinetext.html": f"<table>{rows}</table>",
            "lukzoe_2_text.html": f"<p>{'<br>'.join(LINES)}</p><p><s>b = 2</s></p>",
            f"Week_5_pob_{WHEN}.txt": receipt("Pat O'Brien (pob)", "<p>b = -2<img src=w.png></p>"),
        }
    )
    assert scores() == {ADA: "5", ZOE: "5", PAT: "review"}


def test_a_photograph_beside_the_answers_matters_unless_they_are_all_right():
    hand_in({"Ada Ng/a.txt": RIGHT, "Ada Ng/b.jpg": b"1"})
    hand_in({"Zoë Łuk/a.txt": "b = -2", "Zoë Łuk/b.jpg": b"2"})
    assert scores() == {ADA: "5", ZOE: "review", PAT: "0"}


def test_a_zip_is_never_unpacked_and_has_limits(monkeypatch):
    contents = {"../../Ada Ng.txt": RIGHT, "Zoë Łuk.txt": " " * (files.MAX_BYTES + 1)}
    Path("in/all.zip").write_bytes(zipped(contents | {"Pat OBrien.docx": word(" " * 2**23)}))
    assert scores(source="in/all.zip") == {ADA: "5", ZOE: "review", PAT: "review"}
    assert "MB" in rows()[ZOE]["note"] and "MB" in rows()[PAT]["note"]
    assert not list(Path().rglob("Ada Ng.txt"))[2:]  # only the question and the solution
    monkeypatch.setattr(files, "MAX_FILES", 2)
    for source in ("in/all.zip", "names.txt", "hw"):
        assert main(["mark", "hw", source, "--csv", "grades.csv"]) == 2


def test_the_solutions_are_not_taken_for_submissions():
    Path("names.txt").unlink()
    assert set(scores(source=".").values()) == {"0"}


@pytest.mark.parametrize(
    ("work", "score"),
    [
        ("alpha = (1/8, 0, 1/8)\nw = (1/4, 1/4)\nb = -1/2\nsv = 1, 3\nmargin = 2√2", "2.5"),
        ("alpha = (1, 0, 0)\nw = (3, 3)\nb = -17\nsv = 1\nmargin = 1/√18", "0"),
        ("alpha = (1/4, 0, 1/2)\nw = (1/4, 1/4)\nb = -1/2", "review"),
        ("w = (1, 1)\nb = -4\nmargin = 1/√2", "1"),
        ("w = (1, -1)\nb = 1\nmargin = 1/√2", "review"),
        ("alpha = a third each\nw = (1/3, 1/3)", "review"),
        (RIGHT.replace("√2", "1.415"), "review"),
    ],
)
def test_follow_through_is_for_a_mistake_and_not_for_an_invention(work, score):
    hand_in({"Ada Ng.txt": work})
    assert scores()[ADA] == score


def test_an_alpha_that_is_the_same_everywhere_may_be_an_invention():
    assert new_sheet("--points", f"{POINTS}; 0,0,-1") == 0
    hand_in({"Ada Ng.txt": "alpha = (1, 1, 1, 1)\nw = (6, 5)\nb = -32"})
    assert scores() == {ADA: "review"}


def test_the_review_page_shows_the_alpha_that_doubtful_steps_follow_from():
    hand_in({"Ada Ng.txt": "alpha = (1/4, 0, 1/2)\nw = (1/4, 1/4)"})
    assert scores()[ADA] == "review"
    assert "alpha = (1/4, 0, 1/2)" in page("review").partition("<details")[0]


def test_the_constraints_are_half_of_the_dual():
    assert new_sheet("--points", POINTS, "--steps", "dual:4") == 0
    for work, score in [
        (Path("hw/solutions/Ada Ng.txt").read_text("utf-8"), "4"),
        (DUAL, "2"),
        (f"{DUAL} s.t. a1 + a2 + a3 = 0, a ≥ 0", "2"),
        (f"{DUAL} + a1 s.t. a1 + a2 = a3, a ≥ 0", "2"),
        (f"{DUAL} + a1 s.t. a ≥ 0", "0"),
    ]:
        hand_in({"Ada Ng.txt": work})
        assert scores() == {ADA: score}


def test_a_courses_conventions_are_on_the_question_and_in_the_marks():
    own = ["--points", "0,1,+1; 2,1,+1; 0,-1,-1", "--steps", "sv,margin"]
    assert new_sheet(*own, "--margin-is", "2/w", "--support-is", "margin") == 0
    form = Path("hw/questions/Ada Ng.txt").read_text("utf-8")
    assert (
        "margin 2/‖w‖" in form
        and "on the margin" in form
        and "on the margin" in page("questions/Ada Ng")
    )
    for work, score in (("sv = 1, 2, 3\nmargin = 2", "2"), ("sv = 1, 3\nmargin = 1", "0")):
        hand_in({"Ada Ng.txt": work})
        assert scores() == {ADA: score}
    assert main(["sheet", "names.txt", "--out", "hw", *own]) == 2


@pytest.mark.parametrize(
    ("options", "stated"),
    [
        ("--points|0,-1;1/3,+1|--map|1, √2 x, x^2", "φ(x) = (1, √2 x, x²)"),
        ("--points|0,-1;1,+1;2,-1|--kernel|rbf|-C|10", "exp(−‖x − z‖²)"),
        ("--points|1,1,+1;1,0,-1|--intercept|none|--loss|squared-hinge|-C|1", "f(x) = w·x on"),
    ],
)
def test_the_teachers_own_problem_is_stated_and_its_solution_gets_full_marks(options, stated):
    assert new_sheet(*options.split("|")) == 0
    assert stated in Path("hw/questions/Ada Ng.txt").read_text("utf-8")
    assert scores(source="hw/solutions")[ADA] == rows()[ADA]["out_of"]


def test_a_problem_with_no_optimum_is_not_set():
    assert new_sheet("--points", "0,1; 1,-1; 2,1") == 2 and not Path("hw").exists()


def test_a_class_folder_of_the_last_release_is_marked_and_added_to():
    shutil.copytree(RELEASED, "old")
    hand_in({"s1.txt": (RELEASED / "solutions/s1.txt").read_bytes()})
    hand_in({"s2.txt": (RELEASED / "questions/s2.txt").read_bytes()})
    assert scores(folder="old") == {"s1": "6", "s2": "0", "s3": "0"}
    Path("names.txt").write_text("s1\ns2\ns3\ns4")
    assert main(["sheet", "names.txt", "--out", "old", "--seed", "1", "--margin", "soft"]) == 0
    assert set(scores(folder="old", source="old/solutions").values()) == {"6"}
