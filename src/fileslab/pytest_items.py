"""One pytest item for each script and page, checked by the same code as `fileslab check`."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from fileslab.core.errors import CourseError
from fileslab.reporting.terminal.console import to_plain_text
from fileslab.reporting.terminal.results import format_diagnostics
from fileslab.services.courses import load_course
from fileslab.services.file_checks import FileChecks


class CoursePlugin:
    def __init__(self, config: pytest.Config) -> None:
        start_path = config.invocation_params.dir
        has_path_arguments = config.args_source == pytest.Config.ArgsSource.ARGS
        if has_path_arguments:
            start_path /= config.args[0].partition("::")[0]
        start_path = start_path.resolve()
        try:
            online = config.getoption("fileslab_online")
            course = load_course(
                start_path if start_path.is_dir() else start_path.parent, online=online
            )
            self.checks = FileChecks(course)
        except CourseError as error:
            raise pytest.UsageError(f"fileslab: {error}") from None
        self._directories = {directory for file in self.checks.files for directory in file.parents}
        if config.args_source == pytest.Config.ArgsSource.TESTPATHS:
            config.args += [str(file) for file in sorted(self.checks.files)]
        config.add_cleanup(self.checks.close)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Return False for a directory with course files, since pytest skips build/ and dist/."""
        return False if collection_path.resolve() in self._directories else None

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        collectors = yield
        if file_path.resolve() not in self.checks.files:
            return collectors
        # Drop the other collectors, which would import a Python script named on the command line.
        return [_CourseFile.from_parent(parent, path=file_path, checks=self.checks)]


class _CourseFile(pytest.File):
    def __init__(self, *, checks: FileChecks, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.checks = checks

    def collect(self) -> Iterator[pytest.Item]:
        yield _CheckItem.from_parent(self, name="check")


class _CheckItem(pytest.Item):
    def runtest(self) -> None:
        file = self.parent
        assert isinstance(file, _CourseFile)
        for result in file.checks.check_file(file.path):
            if result.diagnostics:
                pytest.fail(
                    to_plain_text(format_diagnostics(result.diagnostics)).strip(), pytrace=False
                )
            if result.skip_reason:
                pytest.skip(result.skip_reason)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"fileslab {self.path.name}"
