"""Run the examples in the manual, and follow its links.

A page's `python` blocks run in order, in one namespace and one empty folder. A block with a
`title="name"` is written to that file. In `console` blocks each `$ qp-svm` or `$ pytest` line
runs, and must exit with 0, or with N if it ends in `# exit N`.

Output that a page shows must be printed. It stands under its command in the `console` block, or
in a `text` block, which belongs to the last command or `python` block before it. It is an excerpt
of whole lines, in which `...` stands for anything left out. Spacing and wrapping may differ.
"""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qp_svm

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*?)(?:\s+# exit (\d+))?\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(arguments, folder, status=0):
    """What it printed, on both streams."""
    result = subprocess.run(
        arguments,
        cwd=folder,
        env=os.environ | {"COLUMNS": "100", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    printed = result.stdout + result.stderr
    assert result.returncode == status, f"{arguments}\n{printed}"
    return printed


def is_excerpt(shown, printed):
    pieces = [r"\s+".join(map(re.escape, piece.split())) for piece in shown.split("...")]
    return re.search(r"^ *" + r"[\s\S]*?".join(pieces) + r" *$", printed, re.MULTILINE) is not None


def require_printed(shown, printed):
    assert is_excerpt(shown, printed), f"The page shows\n{shown}\nbut the output is\n{printed}"


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("b = 12\nend", True),
        ("a =\n  1\n...\nend", True),
        ("b = ...", True),
        ("b = 1", False),
        ("= 12", False),
        ("a = 1\nend", False),
        ("end\n...\na = 1", False),
    ],
)
def test_what_counts_as_an_excerpt(shown, matches):
    assert is_excerpt(shown, "start\n  a = 1\n\n  b = 12\nend\n") == matches


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script, shown_for_script, printed = [], [], None
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            (tmp_path / title).write_text(text, encoding="utf-8")
        elif language == "python":
            script.append(text)
            printed = None
        elif language == "text" and printed is None:
            shown_for_script.append(text)
        elif language == "text":
            require_printed(text, printed)
        elif language == "console":
            for command, status, shown in COMMAND.findall(text.replace("\\\n", " ")):
                program, *arguments = shlex.split(command, comments=True)
                assert program in ("qp-svm", "pytest"), "other commands belong in an `sh` block"
                program = Path(sys.executable).with_name(program)
                printed = run([program, *arguments], tmp_path, int(status or 0))
                require_printed(shown or "...", printed)
    printed = run([sys.executable, "-c", "\n".join(script)], tmp_path)
    for shown in shown_for_script:
        require_printed(shown, printed)


def test_the_readme_quotes_the_program_as_it_is():
    blocks = BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    (quoted,) = [text for language, _, text in blocks if language == "py"]
    assert is_excerpt(quoted, inspect.getsource(qp_svm.soft_margin_primal))


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.suffix == ".md":
            headings = re.findall(r"^#+ (.+)$", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
