import shutil
from pathlib import Path

import pytest

from tests.validation.init.author import Author
from validation.init import probing


@pytest.fixture
def author(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(probing, "TRY_SECONDS", 100.0)  # a busy machine must not fail a test
    shutil.copy(Path(__file__).with_name("core.py"), tmp_path)
    return Author(capsys)
