"""Settings and arguments, as people really write them."""

from argparse import ArgumentTypeError

import pytest

from signoff.cli.arguments import duration
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.gateway.exposure.urls import Urls
from signoff.hooks import settings as agent_settings
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import Settings, load_settings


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


SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "stray blanks": lambda text: ("\n\t" + text.replace("\n", " \t\n\n  ")).encode(),
    "no last line break": lambda text: text.strip().encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "curly quotes": lambda text: text.replace('"', "\u201c").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0", 1).encode(),
    "cut short": lambda text: text[:-4].encode(),
}
MISTYPED = {"curly quotes": "line 1", "no-break spaces": "line 1", "cut short": "line 2|end of document"}


@pytest.mark.parametrize("how", SAVED)
def test_config_as_people_save_it_reads_like_a_clean_one_or_names_the_cause(load, how):
    saved = SAVED[how]('base_path = " /gate/ "  # café\npublic_url = "HTTPS://Gate.Example"\n')
    if cause := MISTYPED.get(how, "UTF-8" if how.startswith(("UTF-16", "Windows")) else None):
        with pytest.raises(StartError, match=cause):
            load(saved)
    else:
        assert load(saved) == Settings(base_path="/gate", public_url="https://gate.example")


@pytest.mark.parametrize("how", SAVED)
def test_an_agents_settings_as_people_save_them_read_like_clean_ones_or_name_the_cause(tmp_path, how):
    (file := tmp_path / "settings.json").write_bytes(SAVED[how]('{"hooks": {},\n"theme": "café"}\n'))
    if cause := MISTYPED.get(how, "utf-8" if how.startswith("Windows") else None):
        with pytest.raises(agent_settings.SettingsError, match=cause):
            agent_settings.read(file)
    else:
        assert agent_settings.read(file) == {"hooks": {}, "theme": "café"}


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"prot = 1", "prot"),
        (b"port = 70000", "port"),
        (b"port = ", "line 1|end of document"),
        (b"Port = 1", "Port"),
        (b'base_path = "/a b"', "base_path"),
        (b'base_path = "/a/../b"', "base_path"),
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
def test_a_proof_of_write_access_is_never_offered_to_another_server(tmp_path, monkeypatch, url):
    StateFolder(tmp_path).write("address", "http://127.0.0.1:1")
    monkeypatch.setenv("SIGNOFF_STATE_DIR", str(tmp_path))
    monkeypatch.setenv("SIGNOFF_URL", url)
    monkeypatch.delenv("SIGNOFF_TOKEN", raising=False)
    with pytest.raises(UnreachableError, match="SIGNOFF_TOKEN"):
        Endpoint.admin()
    monkeypatch.setenv("SIGNOFF_TOKEN", "")
    assert Endpoint.admin() == Endpoint(url, "")


@pytest.mark.parametrize("mark", "/?#@[")
def test_a_database_password_that_needs_escaping_is_explained_and_not_repeated(tmp_path, mark):
    with pytest.raises(StartError, match="percent-encode") as raised:
        load_settings(tmp_path / "absent", {}, {"database_url": f"postgresql://me:hunter{mark}hunter@127.0.0.1/db"})
    assert "hunter" not in str(raised.value)
