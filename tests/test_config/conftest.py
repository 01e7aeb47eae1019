import os

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "My Env_2").mkdir()
    monkeypatch.chdir(tmp_path / "My Env_2")
    for variable in [each for each in os.environ if each.startswith("ADMISSION_")]:
        monkeypatch.delenv(variable)
