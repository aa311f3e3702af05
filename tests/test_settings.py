"""Settings and arguments, as people really write them."""

from argparse import ArgumentTypeError

import pytest

from signoff.cli.arguments import duration
from signoff.client.target import Target, UnreachableError
from signoff.gateway.urls import Urls
from signoff.settings import Settings, load_settings
from signoff.state import StartError, StateFolder


@pytest.fixture
def load(tmp_path):
    def load(content=b"", environ=None, **flags):
        (tmp_path / "config.toml").write_bytes(content)
        return load_settings(tmp_path / "config.toml", environ or {}, flags)

    return load


def test_flags_beat_the_environment_which_beats_the_file(load):
    file = b'port = 1\nhost = "file"\nbase_path = "file"'
    settings = load(file, {"SIGNOFF_PORT": "2", "SIGNOFF_HOST": "env", "SIGNOFF_UI": "false"}, port=3, host=None)
    assert (settings.port, settings.host, settings.base_path, settings.ui) == (3, "env", "/file", False)


def test_a_file_saved_on_windows_reads_like_a_clean_one(load):
    assert load(b'\xef\xbb\xbfport = 81\r\nbase_path = " /gate/ "  \r\n') == Settings(port=81, base_path="/gate")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"prot = 1", "prot"),
        (b"port = 70000", "port"),
        (b"port = ", "line 1|end of document"),
        ("port = 1".encode("utf-16"), "UTF-8"),
        (b'base_path = "/a b"', "base_path"),
        (b'base_path = "/a/../b"', "base_path"),
        (b'base_path = "/approve"', "base_path"),
        (b'public_url = "gate.example"', "public_url"),
        (b'public_url = "https://me:pw@gate.example"', "public_url"),
        (b'public_url = "https://gate.example/a"\nbase_path = "/b"', "public_url"),
    ],
)
def test_a_bad_setting_is_named(load, content, named):
    with pytest.raises(StartError, match=named):
        load(content)


def test_a_public_url_is_kept_as_browsers_write_an_origin(load):
    settings = load(public_url=" HTTPS://Gate.Example:443/ops/ ")
    assert (settings.public_url, settings.base_path) == ("https://gate.example", "/ops")


@pytest.mark.parametrize(
    ("settings", "phone"),
    [
        ({}, None),
        ({"host": "::1"}, None),
        ({"host": "192.0.2.7", "base_path": "/gate"}, "http://192.0.2.7:7468/gate/"),
        ({"public_url": "https://gate.example"}, "https://gate.example/"),
    ],
)
def test_a_phone_is_given_only_an_address_that_it_can_reach(settings, phone):
    assert Urls(Settings(**settings)).phone == phone


@pytest.mark.parametrize(
    ("typed", "seconds"), [("90", 90), ("10m", 600), (" 1H 30M ", 5400), ("500ms", 0.5), ("7d", 604800)]
)
def test_a_duration(typed, seconds):
    assert duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "0", "-1", "8d", "soon", "10x", "nan"])
def test_a_bad_duration_is_refused(typed):
    with pytest.raises(ArgumentTypeError):
        duration(typed)


@pytest.mark.parametrize("url", ["https://gate.example", "http://127.0.0.1:2"])
def test_the_stored_admin_token_is_never_offered_to_another_server(tmp_path, monkeypatch, url):
    StateFolder(tmp_path).write("address", "http://127.0.0.1:1")
    StateFolder(tmp_path).secret("admin-token")
    monkeypatch.setenv("SIGNOFF_STATE_DIR", str(tmp_path))
    monkeypatch.setenv("SIGNOFF_URL", url)
    monkeypatch.delenv("SIGNOFF_TOKEN", raising=False)
    with pytest.raises(UnreachableError, match="SIGNOFF_TOKEN"):
        Target.find("admin-token")
    monkeypatch.setenv("SIGNOFF_TOKEN", "")
    assert Target.find("admin-token").token == ""


@pytest.mark.parametrize("mark", "/?#@[")
def test_a_database_password_that_needs_escaping_is_explained_and_not_repeated(tmp_path, mark):
    with pytest.raises(StartError, match="percent-encode") as raised:
        load_settings(tmp_path / "absent", {}, {"database_url": f"postgresql://me:hunter{mark}hunter@127.0.0.1/db"})
    assert "hunter" not in str(raised.value)
