import pytest

from tests.support.coder import Coder


@pytest.fixture
async def coder(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve() / "home"))
    return Coder(rig, await rig.token(name="coder"), home)
