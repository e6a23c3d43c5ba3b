"""Read, scan and atomically write the files of a course."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from fileslab.core.errors import CourseError
from fileslab.core.models import SourceLocation

type FileSignature = tuple[int, ...]
"""A file's size, modification time, change time, inode and mode."""
_FIRST_READ_BYTES = 65_536
MAX_SOURCE_BYTES = 10_000_000
DIRECTORY_SIGNATURE: FileSignature = ()
_SYSTEM_FILE = re.compile(
    r"""(?ix) (?:^|/) (?:
        \.DS_Store | \._[^/]* | __MACOSX | Icon\r       # macOS
      | (?:eh)?thumbs\.db | desktop\.ini | [^/]*:Zone\.Identifier  # Windows
      | \.directory | \.ipynb_checkpoints               # KDE, Jupyter
      | \.~lock\.[^/]*\# | ~\$[^/]* | \.[^/]+\.sw[op]    # LibreOffice, Office, Vim
    ) (?:/|$)"""
)


def read_source(root: Path, path: str) -> bytes:
    """Return the bytes of the script, page or answer at `path`, relative to `root`."""
    try:
        with (root / path).open("rb") as file:
            # A buffer as large as the limit takes longer to allocate than most files to read.
            if len(data := file.read(_FIRST_READ_BYTES)) == _FIRST_READ_BYTES:
                data += file.read(MAX_SOURCE_BYTES)
    except OSError as error:
        raise CourseError(
            f"can't be read: {error.strerror}", location=SourceLocation(path)
        ) from None
    if len(data) > MAX_SOURCE_BYTES:
        raise CourseError(
            f"larger than the limit of {MAX_SOURCE_BYTES // 1_000_000} MB",
            "Split it, or move its rows into a file in data/.",
            SourceLocation(path),
        )
    return data


def decode_source(data: bytes, path: str) -> str:
    """Return `data` decoded as UTF-8, with its BOM and line endings. `path` is for errors."""
    try:
        # UTF-16 without a BOM would decode as UTF-8 with NULs.
        if (error_offset := data.find(0)) < 0:
            return data.decode()
    except UnicodeDecodeError as error:
        error_offset = error.start
    location = SourceLocation(path, data.count(b"\n", 0, error_offset) + 1)
    raise CourseError("not UTF-8 text", "Save the file as UTF-8.", location)


def normalize_text(text: str) -> str:
    """Return `text` without a BOM, and with LF line endings."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(root: Path, path: str) -> str:
    return normalize_text(decode_source(read_source(root, path), path))


def read_if_present(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


@contextmanager
def replace_atomically(file: Path) -> Iterator[Path]:
    """Yield a temporary file that atomically replaces `file` unless the block raises.

    If `file` is a symlink, its target is replaced. An existing file keeps its mode, owner and
    group, which the temporary file has before anything is written to it. A device or a pipe is
    yielded itself.
    """
    if file.exists() and not (file.is_file() or file.is_dir()):
        yield file
        return
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{os.urandom(6).hex()}.draft")
    try:
        if target.is_file():
            # Renaming over a read-only file would succeed; opening it for writing fails.
            target.open("r+b").close()
            create_with_permissions(temporary, target)
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def create_with_permissions(file: Path, reference: Path) -> None:
    """Create the empty `file` with the mode of `reference` and, if allowed, its ownership."""
    status = reference.stat()
    file.touch(0o600, exist_ok=False)
    if sys.platform != "win32":
        for owner in (-1, status.st_uid):
            with suppress(OSError):
                os.chown(file, owner, status.st_gid)
    shutil.copymode(reference, file)


def write_numbered_backup(file: Path) -> Path:
    """Copy `file`, with its permissions, to the first free `NAME.before-N` beside it."""
    target = file.resolve()
    candidates = (target.with_stem(f"{target.stem}.before-{number}") for number in count(1))
    backup = next(path for path in candidates if not path.exists(follow_symlinks=False))
    create_with_permissions(backup, target)
    backup.write_bytes(target.read_bytes())
    return backup


def write_if_unchanged(
    root: Path, path: str, old_data: bytes | None, new_data: bytes | None
) -> None:
    """Write `new_data` to `path`, or remove the file if `new_data` is None.

    Raise CourseError if the file contains neither `old_data` nor `new_data`.
    """
    file = root / path

    def require_unchanged() -> None:
        if read_if_present(file) not in (old_data, new_data):
            message = "changed while fileslab was running, and was left as it is"
            raise CourseError(message, "Run the command again.", SourceLocation(path))

    try:
        if new_data is None:
            require_unchanged()
            file.unlink(missing_ok=True)
            return
        with replace_atomically(file) as temporary:
            with temporary.open("wb") as stream:
                stream.write(new_data)
                stream.flush()
                os.fsync(stream.fileno())
            require_unchanged()
    except OSError as error:
        message = f"can't be written: {error.strerror}"
        hint = "It is unchanged. Free disk space or allow writing, then run the command again."
        raise CourseError(message, hint, SourceLocation(path)) from None


def get_signature(file: Path | os.DirEntry[str]) -> FileSignature:
    """Return a signature that changes whenever `file` does."""
    # os.stat and not DirEntry.stat, which is out of date on Windows.
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode


def scan_directory(
    root: Path, prefix: str = "", *, follow_symlinks: bool = True
) -> dict[str, FileSignature]:
    """Return the signature of every file and directory below `root`, parents first.

    Each key is `prefix` and a relative path. With `follow_symlinks`, a symlink loop raises
    CourseError.
    """
    signatures: dict[str, FileSignature] = {}

    def visit(directory: Path, prefix: str, ancestors: tuple[Path, ...]) -> None:
        with os.scandir(directory) as entries:
            for entry in entries:
                path = prefix + entry.name
                if entry.is_symlink():
                    if not follow_symlinks:
                        signatures[path] = (0,)
                        continue
                    _reject_symlink_loop(Path(entry), (*ancestors, directory))
                if entry.is_dir():
                    signatures[path] = DIRECTORY_SIGNATURE
                    visit(Path(entry), f"{path}/", (*ancestors, directory))
                elif entry.is_file():
                    signatures[path] = get_signature(entry)

    visit(root, prefix, ())
    return signatures


def _reject_symlink_loop(link: Path, ancestors: tuple[Path, ...]) -> None:
    """Raise CourseError if `link` leads to itself, or to a directory that contains an ancestor."""
    try:
        target = link.resolve(strict=True)
        is_loop = any(directory.resolve().is_relative_to(target) for directory in ancestors)
    except OSError as error:
        is_loop = error.errno == errno.ELOOP
    if is_loop:
        raise CourseError(
            f"symlink loop: {link} -> {link.readlink()}",
            "Remove the symlink, or point it at a directory that does not contain it.",
        )


def is_system_file(path: str) -> bool:
    """Return whether a file manager or an editor created `path`, or a directory above it."""
    return bool(_SYSTEM_FILE.search(path))
