"""Writing files so that no name ever holds half of one, and so that other users cannot read them."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from toolpin_collector.errors import UserError
from toolpin_collector.scratch import scratch_folder

_NOT_THE_OWNER = stat.S_IRWXG | stat.S_IRWXO


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives the name of a draft, which takes the place of `path` in one step once the block has written it."""
    with replacing_all([path]) as drafts:
        yield drafts[path]


@contextmanager
def replacing_all(paths: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """No file is replaced until all are on disk. A new file is private, and an old one keeps its owner and mode.

    A symlink stays a symlink. A pipe or a device, such as /dev/stdout, cannot be replaced and is written to directly.
    """
    drafts = {path: path for path in paths}
    path = next(iter(drafts), Path())
    try:
        with ExitStack() as stack:
            targets = {each: each.resolve() for each in drafts if each.is_file() or not each.exists()}
            for path, target in targets.items():
                if target.exists() and not os.access(target, os.W_OK):
                    raise UserError(f"{path} is read-only, so nothing was changed.")
                drafts[path] = stack.enter_context(scratch_folder(target.parent)) / target.name
            yield drafts
            for path, target in targets.items():
                _finish(drafts[path], target)
            for path, target in targets.items():
                drafts[path].replace(target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _finish(draft: Path, target: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if not target.exists():
        draft.chmod(0o600)
        return
    old, new = target.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(draft, old.st_uid, old.st_gid)
    shutil.copystat(target, draft)
    os.utime(draft)


def group_access(path: Path) -> int:
    """The group's permission bits, if someone chose them. Those of a path that is open to everyone are a default."""
    mode = path.stat().st_mode
    return 0 if mode & stat.S_IRWXO else mode & stat.S_IRWXG


def make_private(path: Path) -> None:
    """Closes a file or folder that is open to everyone. A missing one, or another user's, is left as it is."""
    with suppress(OSError):
        mode = path.stat().st_mode
        if mode & stat.S_IRWXO and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            path.chmod(stat.S_IMODE(mode) & ~_NOT_THE_OWNER)
