"""What each release stored, exported and sent."""

import tarfile
from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "released"
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in _FOLDER.glob("*.tar.xz"))


def unpacked(commit, folder):
    with tarfile.open(_FOLDER / f"{commit}.tar.xz") as archive:
        archive.extractall(folder, filter=getattr(tarfile, "data_filter", None))
    return folder
