import pytest

from toolpin.settings import load_settings
from toolpin_collector.errors import UserError


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "toolpin.toml"


def test_a_flag_beats_a_variable_which_beats_the_file(settings_file, monkeypatch):
    settings_file.write_text("port = 1\nmax_pins = 1\nmin_sessions = 7\n", encoding="utf-8-sig")
    monkeypatch.setenv("TOOLPIN_PORT", "2")
    monkeypatch.setenv("TOOLPIN_MAX_PINS", "2")
    settings = load_settings(port=3, host=None)
    assert (settings.port, settings.max_pins, settings.min_sessions, settings.host) == (3, 2, 7, "127.0.0.1")


def test_an_agent_overrides_only_what_it_names(settings_file):
    settings_file.write_text('max_pins = 3\nusd_per_second = 0.5\n[agents.a]\nteam = "core"\nmin_sessions = 50\n')
    settings = load_settings()
    own, subagent = settings.for_agent("a"), settings.for_agent("a/explore")
    assert (own.max_pins, own.min_sessions, own.second_rate) == (3, 50, 0.5)
    assert (subagent.team, subagent.min_sessions) == ("core", 20)
    assert settings.optimizing("latency").for_agent("a").second_rate == 0.1


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("max_pin = 3", "max_pin"),
        ("[agents.a]\nmax_pins = -1", "agents.a.max_pins"),
        ("port = ", "line 1"),
        ('must_pin = ["x"]\nnever_pin = ["x"]', "both must_pin and never_pin"),
    ],
)
def test_a_mistake_is_named(settings_file, text, says):
    settings_file.write_text(text + "\n")
    with pytest.raises(UserError, match=says):
        load_settings()
