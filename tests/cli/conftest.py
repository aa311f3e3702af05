import pytest

from tests.support.commands import new_user


@pytest.fixture
def home(tmp_path, monkeypatch):
    return new_user(tmp_path, monkeypatch)
