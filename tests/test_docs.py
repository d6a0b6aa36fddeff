"""Run the examples in the manual, and follow its links.

A page's `python` blocks run in order, in one namespace and one empty folder. A block with a
`title="name"` is written to that file. In `console` blocks each `$ qp-svm` or `$ pytest` line
runs, and must exit with 0, or with N if it ends in `# exit N`.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:qp-svm|pytest)\b.*?)(?:\s+# exit (\d+))?$", re.MULTILINE)


def run(arguments, folder, status=0):
    result = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, encoding="utf-8")
    assert result.returncode == status, f"{arguments}\n{result.stdout}\n{result.stderr}"


@PAGES
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = []
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            (tmp_path / title).write_text(text, encoding="utf-8")
        elif language == "python":
            script.append(text)
        elif language == "console":
            for command, status in COMMAND.findall(text.replace("\\\n", " ")):
                program, *arguments = shlex.split(command, comments=True)
                run(
                    [Path(sys.executable).with_name(program), *arguments],
                    tmp_path,
                    int(status or 0),
                )
    if script:
        run([sys.executable, "-c", "\n".join(script)], tmp_path)


@PAGES
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.suffix == ".md":
            headings = re.findall(r"^#+ (.+)$", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
