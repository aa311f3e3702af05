"""What follows from the table of views: tabs, routes, and the paths that a base path may not begin with."""

import re

import pytest

from signoff.gateway.server import serving
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import Settings
from signoff_ui.control.views import VIEWS
from tests.support.pages import pair, rendered


@pytest.mark.parametrize("is_admin", [True, False])
async def test_every_tab_leads_to_its_view_and_a_reviewer_gets_none_that_is_for_admins(rig, is_admin):
    await pair(rig, await rig.code(admin=is_admin))
    tabs = re.search('<nav class="tabs".*?</nav>', await rendered(rig))[0]
    for name in VIEWS:
        path = "/" if name == "queue" else f"/{name}"
        may_see = is_admin or name not in ("channels", "access")
        page = await rendered(rig, url=path)
        assert (await rig.http.get(path)).status_code == 200
        assert f'data-title="{name.capitalize()} · Signoff"' in page
        assert (f'href="{path}"' in tabs, "For admins" not in page) == (may_see, may_see)


@pytest.mark.parametrize("path", ["/approve", "/api/v1", "/grants", "/healthz", "/sign-out"])
async def test_a_base_path_that_the_gateway_uses_stops_the_start_before_anything_is_written(tmp_path, path):
    with pytest.raises(StartError, match="base_path cannot begin with"):
        async with serving(StateFolder(tmp_path / "new"), Settings(port=0, base_path=path, ui=False)):
            pass
    assert not (tmp_path / "new").exists()
