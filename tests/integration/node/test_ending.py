"""What a Node process leaves behind."""

import signal
import stat
import subprocess

import pytest

from tests.integration.node.conftest import PRELUDE

OUTCOME = 'toolpin.outcome(true, { session: "s" });'
OWN = 'process.once("SIGTERM", () => setTimeout(() => process.exit(7), 1500));'
# Libraries such as signal-exit end the process only if nothing else listens.
IF_ALONE = 'process.on("SIGTERM", () => process.listenerCount("SIGTERM") === 1 && setTimeout(process.exit, 1500, 8));'


@pytest.mark.parametrize(("listener", "code"), [("", -signal.SIGTERM), (OWN, 7), (IF_ALONE, 8)])
def test_sigterm_sends_the_queue_and_ends_the_process_as_it_would_have(project, collector, listener, code):
    script = f'{PRELUDE}{listener}{OUTCOME}setTimeout(() => {{}}, 30_000); process.kill(process.pid, "SIGTERM");'
    command = [project.node, "--input-type=module", "--eval", script]
    done = subprocess.run(command, cwd=project.folder, env={"TOOLPIN_URL": collector.url}, input=b"null", timeout=60)
    assert (done.returncode, len(collector.lines)) == (code, 1)


def test_a_new_file_is_private_and_an_existing_one_keeps_its_mode(project, tmp_path):
    new, shared = tmp_path / "new.jsonl", tmp_path / "shared.jsonl"
    shared.touch()
    shared.chmod(0o640)
    for file in (new, shared):
        project.run(f"process.umask(0o022); {OUTCOME}", TOOLPIN_EXPORT_FILE=file)
    assert [stat.S_IMODE(file.stat().st_mode) for file in (new, shared)] == [0o600, 0o640]
