"""Unpacking a tar file that came from elsewhere."""

import os
import shutil
import tarfile
from pathlib import Path


def extract_plain(tar: tarfile.TarFile, folder: Path) -> None:
    """Files and folders only, and only into `folder`, which must be empty.

    Not `extractall(filter="data")`: Python has that from 3.11.4, and Debian 12 ships 3.11.2.
    """
    for entry in tar:
        name = Path(entry.name)
        if name.is_absolute() or ".." in name.parts or "\0" in entry.name:
            raise tarfile.ExtractError(f"{entry.name[:200]!r} lies outside it")
        path = folder / name
        try:
            if entry.isdir():
                path.mkdir(parents=True, exist_ok=True)
            elif entry.isfile() and not entry.issparse() and (content := tar.extractfile(entry)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(entry.mode & 0o755 | 0o600)
                os.utime(path, (entry.mtime, entry.mtime))
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise tarfile.ExtractError(f"{entry.name[:200]!r} is both a file and a folder") from None
