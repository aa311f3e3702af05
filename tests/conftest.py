import pytest

from tests.support.rig import Rig


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path / "state")
    await rig.start()
    yield rig
    await rig.stop()


@pytest.fixture
def admin(rig):
    return rig.admin


@pytest.fixture
async def agent(rig):
    return await rig.agent()
