import stat

from toolpin_exporter._sinks import FileSink


def test_a_new_file_is_private_and_an_existing_one_keeps_its_mode(tmp_path):
    (tmp_path / "shared.jsonl").touch()
    (tmp_path / "shared.jsonl").chmod(0o640)
    for name in ("new.jsonl", "shared.jsonl"):
        FileSink(tmp_path / name).send([])
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {
        "new.jsonl": 0o600,
        "shared.jsonl": 0o640,
    }
