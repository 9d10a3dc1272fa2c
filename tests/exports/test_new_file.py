"""A file that is written has no name until it is complete, whether it is then linked or copied into place."""

import errno
import os
import shutil

import pytest

from ledger import StorageError
from ledger.files.new_file import new_file


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture(params=["linked", "copied"])
def path(request, tmp_path_factory, monkeypatch):
    if request.param == "copied":
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    return tmp_path_factory.mktemp("empty") / "out"


def test_a_kill_would_find_nothing_in_the_folder(path):
    with new_file(path) as file:
        file.write(b"text")
        file.flush()
        assert list(path.parent.iterdir()) == []
    assert list(path.parent.iterdir()) == [path]
    assert (path.read_bytes(), path.stat().st_mode & 0o077) == (b"text", 0)


def test_a_file_that_took_the_name_meanwhile_is_kept(path):
    with pytest.raises(StorageError, match="exists"), new_file(path):
        path.write_bytes(b"mine")
    assert path.read_bytes() == b"mine"


@pytest.mark.parametrize("path", ["copied"], indirect=True)
def test_a_copy_that_fails_is_removed(path, monkeypatch):
    monkeypatch.setattr(shutil, "copyfileobj", failing(errno.ENOSPC))
    with pytest.raises(StorageError, match="No space left"), new_file(path) as file:
        file.write(b"text")
    assert list(path.parent.iterdir()) == []
