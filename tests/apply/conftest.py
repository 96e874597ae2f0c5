import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home. The working folder is a project in it, and the wrapper is on the PATH."""
    home = tmp_path / "home/ada"
    (home / "shop/.git").mkdir(parents=True)
    (home / "bin").mkdir()
    (home / "bin/toolpin-always-load").touch(0o755)
    for variable in ("CLAUDE_CONFIG_DIR", "COPILOT_HOME", "CODEX_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    monkeypatch.chdir(home / "shop")
    return home
