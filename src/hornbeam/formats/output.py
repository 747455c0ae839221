"""Writes files so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hornbeam.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only when the block ends without an error."""
    target = Path(path).resolve()
    draft = target.parent / f".hornbeam-{os.urandom(6).hex()}.part"
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
            with Path(path).open("wb") as stream:
                yield stream
            return
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
