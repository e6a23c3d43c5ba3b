"""A temporary copy of a dataset, created once and updated incrementally between scripts."""

import os
import posixpath
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from fileslab.core import filesystem
from fileslab.core.filesystem import DIRECTORY_SIGNATURE, FileSignature
from fileslab.core.models import OUTPUT_DIRECTORY
from fileslab.course.inputs import Inputs, to_relative_path

# Git does not store modification times, so all copies get this one: 2026-01-01T00:00:00Z.
_FIXED_MTIME = 1_767_225_600


@dataclass(frozen=True)
class Dataset:
    """A version of the course's inputs."""

    name: str
    """Datasets with the same name share a workspace, and must use the same `copy` function."""
    inputs: Inputs
    working_directory: str
    """The course directory that the paths in `inputs` are relative to."""
    copy: Callable[[Path, Path], object] = field(default=shutil.copyfile, compare=False)


class Workspace:
    """A directory tree with the course's layout.

    Paths are relative to `working_directory`, and may use `..` to reach up to `root`.
    """

    def __init__(self, root: Path, course_root: Path) -> None:
        self.root, self.course_root, self._relative_directory = root, course_root, ""
        self._copied: dict[str, tuple[tuple[str, FileSignature], FileSignature]] = {}
        """By path relative to `root`: the source path and signature, and the copy's signature."""
        root.mkdir(parents=True, exist_ok=True)

    @property
    def working_directory(self) -> Path:
        return self.root / self._relative_directory

    def populate(self, dataset: Dataset) -> None:
        """Make the workspace contain exactly the files of `dataset` and an empty out/."""
        self._relative_directory, directory = (
            dataset.working_directory,
            PurePosixPath(dataset.working_directory),
        )
        expected = {
            str(parent): ("", DIRECTORY_SIGNATURE)
            for parent in [*reversed(directory.parents), directory][1:]
        }
        for path, entry in [*dataset.inputs.items(), (OUTPUT_DIRECTORY, ("", DIRECTORY_SIGNATURE))]:
            expected[posixpath.normpath(posixpath.join(dataset.working_directory, path))] = entry
        actual = filesystem.scan_directory(self.root, follow_symlinks=False)
        for path, signature in reversed(list(actual.items())):
            is_expected_directory = (
                signature == DIRECTORY_SIGNATURE
                and expected.get(path, ("", None))[1] == DIRECTORY_SIGNATURE
            )
            if not is_expected_directory and self._copied.get(path) != (
                expected.get(path),
                signature,
            ):
                _remove_entry(self.root / path, actual.pop(path))
        self._copied = {path: self._copied[path] for path in actual if path in self._copied}
        for path, (source, signature) in expected.items():
            file = self.root / path
            if signature == DIRECTORY_SIGNATURE:
                file.mkdir(parents=True, exist_ok=True)
                self._copied[path] = (source, signature), DIRECTORY_SIGNATURE
            elif path not in actual:
                dataset.copy(self.course_root / source, file)
                os.utime(file, (_FIXED_MTIME, _FIXED_MTIME))
                self._copied[path] = (source, signature), filesystem.get_signature(file)

    def scan(self) -> dict[str, FileSignature]:
        """Return the signature of each entry, by its path relative to `working_directory`."""
        signatures = filesystem.scan_directory(self.root, follow_symlinks=False)
        return {
            to_relative_path(path, self._relative_directory): signature
            for path, signature in signatures.items()
        }

    def list_written_files(self) -> list[str]:
        """Return the paths of the files created or modified since `populate`."""
        copies = self._get_copy_signatures()
        changed = (path for path, signature in self.scan().items() if copies.get(path) != signature)
        return sorted(path for path in changed if (self.working_directory / path).is_file())

    def remove_new_files(self) -> None:
        """Remove the files that `populate` did not create."""
        copies = self._get_copy_signatures()
        self.revert_to(
            {path: signature for path, signature in self.scan().items() if path in copies}
        )

    def revert_to(self, snapshot: Mapping[str, FileSignature]) -> bool:
        """Remove the entries that are not in `snapshot`, an earlier result of `scan`.

        Return False, and remove nothing, if an entry of `snapshot` has changed.
        """
        current = self.scan()
        if not snapshot.items() <= current.items():
            return False
        for path in reversed([path for path in current if path not in snapshot]):
            _remove_entry(self.working_directory / path, current[path])
        return True

    def _get_copy_signatures(self) -> dict[str, FileSignature]:
        return {
            to_relative_path(path, self._relative_directory): signature
            for path, (_, signature) in self._copied.items()
        }


def _remove_entry(file: Path, signature: FileSignature) -> None:
    if sys.platform == "win32" and not file.is_symlink():
        # Windows can't remove a read-only file.
        file.chmod(0o700)
    if signature == DIRECTORY_SIGNATURE:
        shutil.rmtree(file)
    else:
        file.unlink()
