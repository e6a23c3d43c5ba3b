"""Copy the files written in a workspace to the course's out/ without overwriting user files."""

import filecmp
import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from fileslab.core import filesystem
from fileslab.core.models import OUTPUT_DIRECTORY
from fileslab.course.inputs import Inputs
from fileslab.execution.workspace import Workspace

_WAL_SUFFIX = ".wal"
_MANIFEST_PATH = f"{OUTPUT_DIRECTORY}/.manifest.json"
_DUCKDB_DIRECTORIES = (".tmp", ".secrets", ".duckdb")


@dataclass(frozen=True)
class CopiedFiles:
    files: Mapping[str, str] = field(default_factory=dict)
    """Maps each copied file's path in the workspace to its path in the course."""
    modified_inputs: Collection[str] = ()
    """The inputs that were changed or removed in the workspace."""


class Manifest:
    """The checksum of each file that `run` wrote into out/, by its path in the course."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._checksums: dict[str, str] = {}
        # Without a valid manifest every file counts as a user file, so none is overwritten.
        with suppress(OSError, ValueError, TypeError):
            self._checksums = dict(json.loads((root / _MANIFEST_PATH).read_bytes()))

    def is_user_file(self, path: str) -> bool:
        """Return whether the file `path` exists, and is not exactly as `run` wrote it."""
        return (self._root / path).is_file() and (
            path not in self._checksums or self._checksums[path] != self._compute_checksum(path)
        )

    def record(self, paths: Collection[str]) -> None:
        """Save the checksums of `paths`, and drop the entries of files that no longer exist."""
        existing = {
            path: value for path, value in self._checksums.items() if (self._root / path).exists()
        }
        self._checksums = existing | {path: self._compute_checksum(path) for path in paths}
        with filesystem.replace_atomically(self._root / _MANIFEST_PATH) as temporary:
            temporary.write_text(json.dumps(self._checksums, indent=0), encoding="utf-8")

    def _compute_checksum(self, path: str) -> str:
        with (self._root / path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


def scan_output_directory(course_root: Path, reserved_paths: Collection[str]) -> Inputs:
    """Return the contents of out/ as inputs, except for conflicts with `reserved_paths`."""
    signatures = (
        filesystem.scan_directory(course_root / OUTPUT_DIRECTORY, f"{OUTPUT_DIRECTORY}/")
        if (course_root / OUTPUT_DIRECTORY).is_dir()
        else {}
    )
    reserved_entries = {_MANIFEST_PATH, *map(_get_top_level_entry, reserved_paths)}
    inputs = {
        path: (path, signature)
        for path, signature in signatures.items()
        if _get_top_level_entry(path) not in reserved_entries
    }
    return {OUTPUT_DIRECTORY: (OUTPUT_DIRECTORY, filesystem.DIRECTORY_SIGNATURE), **inputs}


def copy_to_output_directory(
    workspace: Workspace,
    inputs: Inputs,
    excluded_paths: Collection[str] = (),
    *,
    record: bool = False,
) -> CopiedFiles:
    """Copy the files written in `workspace` to out/, except those in `excluded_paths`.

    `inputs` are the files that `workspace` was populated with. A file overwrites only the input it
    was copied from, or an unmodified file that an earlier call saved in the manifest with `record`.
    Otherwise it is renamed, together with its directory or its database's WAL file.
    """
    course_root, working_directory = workspace.course_root, workspace.working_directory
    manifest = Manifest(course_root)
    written = {
        path
        for path in workspace.list_written_files()
        if _get_top_level_entry(path) not in _DUCKDB_DIRECTORIES
    }
    unchanged = (
        path
        for path in written & inputs.keys()
        if _have_same_content(working_directory / path, course_root / inputs[path][0])
    )
    written -= {*excluded_paths, *unchanged}
    removed = {
        path
        for path, (_, signature) in inputs.items()
        if signature and not (working_directory / path).exists()
    }
    groups, copied = defaultdict[str, list[str]](list), dict[str, str]()
    for path in sorted(written, key=lambda path: (not _is_in_out(path), path)):
        groups[_get_top_level_entry(path)] += [
            path.removesuffix(_WAL_SUFFIX),
            path.removesuffix(_WAL_SUFFIX) + _WAL_SUFFIX,
        ]

    def may_replace(path: str, target: str) -> bool:
        if not (file := course_root / target).exists():
            return not any(parent.is_file() for parent in file.parents[: target.count("/") - 1])
        is_unmodified_input = path == target and inputs.get(path) == (
            path,
            filesystem.get_signature(file),
        )
        is_unclaimed = file.is_file() and target not in copied.values()
        return is_unclaimed and (
            is_unmodified_input
            or not manifest.is_user_file(target)
            or _have_same_content(working_directory / path, file)
        )

    for entry, paths in groups.items():
        for candidate in _generate_target_paths(entry):
            targets = {path: candidate + path.removeprefix(entry) for path in paths}
            is_available = candidate == entry or not (course_root / candidate).is_dir()
            is_available = is_available or any(
                (course_root / target).is_file() for target in targets.values()
            )
            if is_available and all(may_replace(*pair) for pair in targets.items()):
                break
        for path, target in targets.items():
            if (working_directory / path).is_file():
                with filesystem.replace_atomically(course_root / target) as temporary:
                    shutil.copyfile(working_directory / path, temporary)
                copied[path] = target
            elif path.endswith(_WAL_SUFFIX) and (course_root / target).is_file():
                # This WAL was checkpointed into the database, and must not be replayed.
                (course_root / target).unlink()
    if record and copied:
        manifest.record(copied.values())
    return CopiedFiles(
        copied, sorted(path for path in (written | removed) & inputs.keys() if not _is_in_out(path))
    )


def _is_in_out(path: str) -> bool:
    return path.startswith(f"{OUTPUT_DIRECTORY}/")


def _get_top_level_entry(path: str) -> str:
    """Return the top-level file or directory, in out/ or beside it, that `path` belongs to."""
    depth = (2 if _is_in_out(path) else 1) + path.count("../")
    return "/".join(path.split("/")[:depth]).removesuffix(_WAL_SUFFIX)


def _generate_target_paths(entry: str) -> Iterator[str]:
    """Yield the paths in out/ to try for `entry`: name.ext, name-2.ext, name-3.ext and so on."""
    stem, dot, suffix = entry.rpartition("/")[2].partition(".")
    yield f"{OUTPUT_DIRECTORY}/{stem}{dot}{suffix}"
    yield from (f"{OUTPUT_DIRECTORY}/{stem}-{number}{dot}{suffix}" for number in count(2))


def _have_same_content(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)
