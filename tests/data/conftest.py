from pathlib import Path

import pytest


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Write empty files, and texts by their names, in a new working folder. `|` starts a line."""
    monkeypatch.chdir(tmp_path)

    def write(empty="", texts=None):
        for name, text in (dict.fromkeys(empty.split(), "") | (texts or {})).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text.replace("|", "\n"), "utf-8")

    return write
