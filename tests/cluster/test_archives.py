import io
import tarfile

import pytest

from shiftboss.cluster.archives import extract_plain


def extract(root, *entries):
    packed, folder = io.BytesIO(), root / "unpacked"
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, fields in entries:
            entry = tarfile.TarInfo(name)
            for field, value in fields.items():
                setattr(entry, field, value)
            entry.size = 4 if entry.isfile() else 0
            tar.addfile(entry, io.BytesIO(b"text"))
    packed.seek(0)
    folder.mkdir()
    with tarfile.open(fileobj=packed) as tar:
        extract_plain(tar, folder)
    return folder


def test_files_keep_their_time_and_harmless_modes_on_a_python_without_tar_filters(root, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    monkeypatch.delattr(tarfile.TarFile, "extract")
    folder = extract(root, ("a/hook", {"mode": 0o4777, "mtime": 1000}), ("private", {"mode": 0o400}))

    assert [(folder / name).stat().st_mode & 0o7777 for name in ("a/hook", "private")] == [0o755, 0o600]
    assert ((folder / "a/hook").read_text(), (folder / "a/hook").stat().st_mtime) == ("text", 1000)


def test_links_and_devices_are_left_out(root):
    folder = extract(
        root,
        ("up", {"type": tarfile.SYMTYPE, "linkname": ".."}),
        ("up/file", {}),
        ("hard", {"type": tarfile.LNKTYPE, "linkname": "up/file"}),
        ("pipe", {"type": tarfile.FIFOTYPE}),
    )

    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*")) == ["up", "up/file"]
    assert not (root / "file").exists()


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{root}/escaped", "file/below"])
def test_a_name_that_has_no_place_in_the_folder_is_refused(root, name):
    with pytest.raises(tarfile.TarError):
        extract(root, ("file", {}), (name.format(root=root), {}))
    assert not (root / "escaped").exists()
