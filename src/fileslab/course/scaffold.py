"""Create a course, as a copy of the bundled course or from a minimal template."""

import base64
import hashlib
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

from fileslab import __version__
from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import OUTPUT_DIRECTORY

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_COURSE_DIRECTORIES = ("data", "lessons", "python", "sql")
_DATA_PAGE = "docs/data.md"


@contextmanager
def create_staged_course(directory: Path, *, empty: bool) -> Iterator[Path]:
    """Yield a staging directory with a new course: a minimal one if `empty`, else the bundled one.

    Its contents are moved into `directory` unless the block raises.
    """
    if directory.exists() and not _is_empty_directory(directory):
        hint = "Choose a new name; nothing was changed."
        raise CourseError(f"{directory} is not an empty directory", hint)
    directory.mkdir(parents=True, exist_ok=True)
    # Not a TemporaryDirectory: on Windows, files moved out of one keep its private permissions.
    (staging := directory / ".draft").mkdir()
    try:
        _copy_template("common", staging)
        if empty:
            _copy_template("empty", staging)
            _pin_versions(staging / ".github" / "workflows" / "check.yml")
            _write_wheel(staging / ".github" / "runner")
        else:
            # In a checkout the course is beside src/; a wheel carries it inside the package.
            bundled = _PACKAGE_DIRECTORY / "bundled"
            source = bundled if bundled.is_dir() else _PACKAGE_DIRECTORY.parent.parent
            for name in _COURSE_DIRECTORIES:
                shutil.copytree(source / name, staging / name, ignore=_ignore_generated_files)
            (staging / _DATA_PAGE).parent.mkdir()
            shutil.copyfile(source / _DATA_PAGE, staging / _DATA_PAGE)
        (staging / OUTPUT_DIRECTORY).mkdir()
        yield staging.resolve()
        for entry in list(staging.iterdir()):
            entry.rename(directory / entry.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _is_empty_directory(path: Path) -> bool:
    """Return whether `path` is a directory without any content that a course could collide with."""
    return path.is_dir() and all(
        name in (".git", ".venv") or filesystem.is_system_file(name) for name in os.listdir(path)
    )


def _ignore_generated_files(directory: str, names: list[str]) -> list[str]:
    return [name for name in names if name == "__pycache__" or filesystem.is_system_file(name)]


def _pin_versions(workflow: Path) -> None:
    """Write the versions of DuckDB and Python that create the goldens into `workflow`."""
    duckdb_version = distribution("duckdb").version
    python_version = "3.14" if duckdb_version.startswith("1.") else "3.15"
    text = workflow.read_bytes().decode()
    text = text.replace("@DUCKDB@", duckdb_version).replace("@PYTHON@", python_version)
    workflow.write_bytes(text.encode())


def _copy_template(name: str, directory: Path) -> None:
    """Copy the template `name` into `directory`.

    Its dotfiles are stored as dot-*, so that they do not affect this repository.
    """
    for entry in (_PACKAGE_DIRECTORY / "templates" / name).iterdir():
        copy = shutil.copytree if entry.is_dir() else shutil.copyfile
        copy(entry, directory / entry.name.replace("dot-", ".", 1))


def _write_wheel(directory: Path) -> None:
    """Write a wheel of the running fileslab to `directory`, since no registry has it for CI."""
    dist_info, installed = f"fileslab-{__version__}.dist-info", distribution("fileslab")
    contents = {
        f"fileslab/{path}": (_PACKAGE_DIRECTORY / path).read_bytes()
        for path, signature in filesystem.scan_directory(_PACKAGE_DIRECTORY).items()
        if signature != filesystem.DIRECTORY_SIGNATURE
        and "__pycache__" not in path
        and not path.startswith("bundled")
    }
    for name in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        contents[f"{dist_info}/{name}"] = (installed.read_text(name) or "").encode()
    directory.mkdir()
    file, record = directory / f"fileslab-{__version__}-py3-none-any.whl", ""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, data in sorted(contents.items()):
            wheel.writestr(path, data)
            checksum = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{path},sha256={checksum},{len(data)}\n"
        wheel.writestr(f"{dist_info}/RECORD", f"{record}{dist_info}/RECORD,,\n")
