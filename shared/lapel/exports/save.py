"""Putting an export on the disk: whole or not at all, and readable by its owner alone."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from lapel.errors import InputError
from lapel.exports.formats import ICAL, JSONL, MARKDOWN, Format, format_named
from lapel.exports.markdown import note_files
from lapel.exports.source import ExportCounts, ExportSource
from lapel.system.files import sync_folder

STANDARD_OUTPUT = Path("-")
_BY_SUFFIX = {".jsonl": JSONL, ".ndjson": JSONL, ".zip": MARKDOWN, ".ics": ICAL, "": MARKDOWN}
_PREFIX = ".lapel-export-"
_REMOVER = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0"'


@dataclass(frozen=True, slots=True)
class ExportTarget:
    path: Path
    format: Format
    overwrite: bool = False

    @classmethod
    def chosen(
        cls, path: Path | None, name: str | None, *, overwrite: bool = False
    ) -> "ExportTarget":
        """The target for a path, a format's name, or both. It fails now if the path is taken."""
        format = format_named(name) if name is not None else None
        if path is None:
            path = Path((format or JSONL).file_name)
        if format is None:
            format = JSONL if path == STANDARD_OUTPUT else _BY_SUFFIX.get(path.suffix.lower())
        if format is None:
            raise InputError(
                f"The name {path} tells no format: end it in .jsonl, .ics or .zip, "
                "name a folder for Markdown, or give --format"
            )
        target = cls(path, format, overwrite)
        try:
            target.check()
        except OSError as error:
            raise _unwritable(path, error) from None
        return target

    @property
    def is_folder(self) -> bool:
        is_archive = self.path == STANDARD_OUTPUT or self.path.suffix.lower() == ".zip"
        return self.format is MARKDOWN and not is_archive

    def check(self) -> None:
        path = self.path
        if path == STANDARD_OUTPUT or not os.path.lexists(path):
            return
        if self.is_folder:
            # Not even by force: it may be where the user keeps notes of their own.
            if not path.is_dir() or any(path.iterdir()):
                raise InputError(f"{path} is in use: name a new folder, or an empty one")
        elif not path.is_file():
            raise InputError(f"{path} is not a file: name a new one")
        elif not self.overwrite:
            raise InputError(f"{path} exists: name another file, or replace it with --force")


@dataclass(frozen=True, slots=True)
class SavedExport:
    target: ExportTarget
    counts: ExportCounts

    def to_json(self) -> dict[str, object]:
        left_out = asdict(self.counts)
        records = left_out.pop("records")
        where = {"path": str(self.target.path), "format": self.target.format.name}
        return {**where, "records": records, "left_out": left_out}

    @property
    def summary(self) -> str:
        counts, format = self.counts, self.target.format
        noun = ("commitment" if format is ICAL else "record") + "s" * (counts.records != 1)
        where = "" if self.target.path == STANDARD_OUTPUT else f" to {self.target.path}"
        left_out = {
            "core, private and agents' records (--private adds them)": counts.private,
            "vault entries (--vault adds them)": counts.vault,
            "pictures that show masked words (--private --vault adds them)": counts.pictures,
        }
        lines = [f"Left out {what}: {count:,}." for what, count in left_out.items() if count]
        return "\n".join([f"Exported {counts.records:,} {noun}{where}, as {format.title}.", *lines])


def save(source: ExportSource, target: ExportTarget) -> SavedExport:
    try:
        if target.path == STANDARD_OUTPUT:
            sys.stdout.buffer.writelines(target.format.write(source))
            sys.stdout.buffer.flush()
        else:
            _save(source, target, target.path.resolve())
    except OSError as error:
        raise _unwritable(target.path, error) from None
    return SavedExport(target, source.counts)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder for an export that is being written, which does not outlive this process.

    A killed process cleans nothing up, so a shell removes the folder when its pipe from this one
    closes. What a power cut leaves is removed by the next export into `parent`.
    """
    for left in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(left):
            if any(left.iterdir()):  # or else another export may be about to lock it
                shutil.rmtree(left)
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(dir=parent, prefix=_PREFIX))
        command = ["/bin/sh", "-c", _REMOVER, str(folder)]
        stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        )
        with suppress(OSError):  # some network drives have no locks
            stack.enter_context(_locked(folder, wait=True))
        yield folder


@contextmanager
def _locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def _save(source: ExportSource, target: ExportTarget, path: Path) -> None:
    with scratch_folder(path.parent) as scratch:
        made = scratch / "export"
        if target.is_folder:
            _write_notes(source, made)
        else:
            _write(made, target.format.write(source))
        target.check()  # again, since that took a while
        made.replace(path)
        sync_folder(path.parent)


def _write_notes(source: ExportSource, root: Path) -> None:
    root.mkdir(mode=0o700)
    for name, content in note_files(source):
        (root / name).parent.mkdir(mode=0o700, exist_ok=True)
        _write(root / name, content, durable=False)
    os.sync()  # once: an SD card would take minutes to flush each note


def _write(path: Path, content: Iterable[bytes], *, durable: bool = True) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.writelines(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}")
