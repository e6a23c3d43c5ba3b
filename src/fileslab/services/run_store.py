"""Keep the results and the written files of a browser session's latest runs, on disk."""

import secrets
import shutil
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from fileslab.core.errors import CourseError
from fileslab.query.requests import QueryResult, ResultPage, StoredResult

MAX_RUNS, MAX_BYTES = 200, 2_000_000_000


class _Run(NamedTuple):
    result: QueryResult
    byte_count: int


class RunStore:
    def __init__(self) -> None:
        self._directory = Path(tempfile.mkdtemp(prefix="fileslab-")).resolve()
        self._runs, self._lock = dict[str, _Run](), threading.Lock()

    def close(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)

    def allocate_directory(self) -> Path:
        """Return a path for the directory of a new run. Its name is the run's id."""
        return self._directory / secrets.token_hex(8)

    def add_run(self, directory: Path, result: QueryResult) -> None:
        """Record the run in `directory`, and remove the oldest ones that exceed the limits."""
        byte_count = sum(file.stat().st_size for file in directory.glob("*"))
        with self._lock:
            self._runs[directory.name] = _Run(result, byte_count)
            for run_id in list(self._runs)[:-1]:
                total_bytes = sum(run.byte_count for run in self._runs.values())
                if len(self._runs) <= MAX_RUNS and total_bytes <= MAX_BYTES:
                    break
                del self._runs[run_id]
                shutil.rmtree(self._directory / run_id, ignore_errors=True)

    def get_result(self, result_id: str) -> StoredResult:
        run = self._runs.get(result_id.partition("-")[0])
        for output in run.result.outputs if run else ():
            if isinstance(output, ResultPage) and output.view.result.id == result_id:
                return output.view.result
        raise CourseError("this result is no longer stored", "Run its query again.")

    def find_file(self, run_id: str, index: int) -> tuple[Path, str] | None:
        """Return the stored copy and the original path of file `index` of the run `run_id`."""
        files = run.result.files if (run := self._runs.get(run_id)) else ()
        return (
            (self._directory / run_id / str(index), files[index][0]) if index < len(files) else None
        )
