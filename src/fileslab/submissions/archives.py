"""Extract untrusted zip files, within limits on their total size and file count."""

import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from fileslab.core.errors import CourseError

MAX_FILES, MAX_BYTES = 50_000, 1_000_000_000


class Extractor:
    """Extracts each zip file into a new subdirectory of `directory`. The limits are for all."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._file_count, self._byte_count = directory, 0, 0

    def extract(self, file: Path) -> Path:
        """Return a directory with the content of `file`. A refused file writes nothing."""
        try:
            with zipfile.ZipFile(file) as archive:
                self._validate_members(file, members := archive.infolist())
                target = Path(tempfile.mkdtemp(dir=self._directory))
                for member in members:
                    # Some Windows programs write backslashes.
                    member.filename = member.filename.replace("\\", "/")
                    # It writes no symlink, and no more than a member's declared size.
                    archive.extract(member, target)
                return target
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            message = f"{file.name} can't be extracted: {error}"
            raise CourseError(message, "Get the zip file again, without a password.") from None

    def _validate_members(self, file: Path, members: list[zipfile.ZipInfo]) -> None:
        file_count = self._file_count + len(members)
        byte_count = self._byte_count + sum(member.file_size for member in members)
        if file_count > MAX_FILES or byte_count > MAX_BYTES:
            limits = f"{MAX_FILES:,} files or {MAX_BYTES // 1_000_000:,} MB"
            raise CourseError(f"{file.name} exceeds the limit of {limits}", "Zip only the answers.")
        paths = set()
        for member in members:
            path = PureWindowsPath(member.filename)
            if path.anchor or ".." in path.parts or (path in paths and not member.is_dir()):
                problem = "twice" if path in paths else "outside its directory"
                message = f"{file.name} has the path {member.filename} {problem}"
                raise CourseError(message, "Extract it by hand, and look at what it contains.")
            paths.add(path)
        self._file_count, self._byte_count = file_count, byte_count
