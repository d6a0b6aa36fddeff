import json
import math
import os
from pathlib import Path

import numpy as np
import pytest

from qp_svm.display.as_json import json_text
from qp_svm.errors import BadInput
from validation.output import plain, write_whole


def test_never_writes_over_an_input_by_any_name(tmp_path):
    data, link = tmp_path / "data.csv", tmp_path / "link.html"
    data.write_text("mine")
    (link.hardlink_to if os.name == "nt" else link.symlink_to)(data)  # which needs no privilege
    for path in (data, link):
        with pytest.raises(BadInput, match="it is an input"):
            write_whole(path, "page", [data])
    assert data.read_text() == "mine"


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    page = tmp_path / "page.html"
    write_whole(page, "old α")
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(page, "new")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["old α"]


def test_names_a_missing_folder(tmp_path):
    with pytest.raises(BadInput, match="there is no folder"):
        write_whole(tmp_path / "absent" / "page.html", "page")


def test_json_is_strict_and_versioned():
    text = json_text({"values": np.array([1.5, math.inf, math.nan]), "flag": np.True_})
    assert json.loads(text) == {"format_version": 1, "values": [1.5, "inf", None], "flag": True}


def test_plain_text_cannot_steer_the_terminal():
    assert plain("é\x1b[2J\n\u202e") == "é\\x1b[2J\\n\\u202e"
    assert plain("a\nb\r", keep="\n") == "a\nb\\r"
