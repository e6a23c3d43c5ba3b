"""Run the cells of a Python script in a separate interpreter process."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from fileslab.core.errors import ExecutionAborted
from fileslab.core.models import (
    SERVER_HOST,
    ExecutionError,
    Output,
    Script,
    SourceLocation,
    SourceSpan,
    Statement,
    Table,
    TextOutput,
)
from fileslab.engine.session import relativize_paths
from fileslab.execution import cell_runner
from fileslab.execution.deadline import Deadline
from fileslab.execution.workspace import Workspace

MAX_PRINTED_BYTES = 1_000_000
_POLL_SECONDS = 0.005
_DETERMINISTIC_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8",
    "COLUMNS": "100",
}


class CellResult(NamedTuple):
    failure: ExecutionError | None = None
    printed: TextOutput | None = None
    value: Table | None = None
    """The value of the last expression. Set only for a solution, an answer or `verify` code."""
    answer_stdout: str = ""
    """What the answer printed, if this is the result of its `verify` code."""

    @property
    def output(self) -> Output:
        return self.failure or self.printed or self.value


class Interpreter:
    """A process that runs a script's cells immediately, and then waits for the graded cells."""

    def __init__(
        self,
        script: Script,
        workspace: Workspace,
        server: AbstractContextManager[int | None],
        environment: Mapping[str, str],
    ) -> None:
        self._workspace, self._cells, self._exit_stack = workspace, list[Statement](), ExitStack()
        self._port = self._exit_stack.enter_context(server)
        if self._port:
            server_variables = {"FILESLAB_SERVER": f"http://127.0.0.1:{self._port}/"}
            proxy_variables = dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
            environment = {**environment, **server_variables, **proxy_variables}
        temporary_directory = tempfile.TemporaryDirectory(
            dir=workspace.root.parent, ignore_cleanup_errors=True
        )
        self._directory = Path(self._exit_stack.enter_context(temporary_directory))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", cell_runner.__file__, self._directory, script.path],
            env={
                **os.environ,
                **_DETERMINISTIC_ENVIRONMENT,
                "TMPDIR": str(self._directory),
                **environment,
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self._exit_stack.enter_context(self._process)
        self._exit_stack.callback(self._kill)
        self.is_idle = True
        self._send_cells(script.statements, are_graded=False)

    def finish(
        self, deadline: Deadline, graded_cells: Sequence[Statement] = ()
    ) -> list[CellResult]:
        """Run `graded_cells`, wait for the process to exit, and return the result of every cell."""
        self.is_idle = False
        with self._exit_stack:
            self._send_cells(graded_cells, are_graded=True)
            assert self._process.stdin
            self._process.stdin.close()
            finished_count = self._wait_for_exit(deadline)
            if finished_count < len(self._cells) and not (self._directory / "quit").exists():
                message = (
                    f"Python ended inside this cell, with exit code {self._process.returncode}"
                )
                raise ExecutionAborted(
                    message,
                    "Run the cell directly in Python to debug it.",
                    self._cells[finished_count].location,
                )
            os.chdir(self._workspace.working_directory)
            results = [self._read_result(index, graded_cells) for index in range(finished_count)]
            return results + [CellResult()] * (len(self._cells) - finished_count)

    def close(self) -> None:
        """Stop the process. It gets 2 s to exit normally, so that Windows unlocks its files."""
        self.is_idle = False
        with self._exit_stack, suppress(subprocess.TimeoutExpired):
            assert self._process.stdin
            self._process.stdin.close()
            self._process.wait(2)

    def _send_cells(self, cells: Sequence[Statement], *, are_graded: bool) -> None:
        assert self._process.stdin
        for index, cell in enumerate(cells, len(self._cells)):
            request = [cell.location.path, cell.location.line, cell.code, are_graded]
            (self._directory / f"{index}.json").write_text(json.dumps(request), encoding="utf-8")
            # If the process has exited, `finish` reports the cell that it was running.
            with suppress(OSError):
                self._process.stdin.write(b"%d\n" % index)
        self._cells += cells

    def _kill(self) -> None:
        """Kill the process and any child processes that are still running."""
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def _wait_for_exit(self, deadline: Deadline) -> int:
        """Wait for the process to exit, and return the number of finished cells.

        The location of the running cell is recorded in `deadline`.
        """
        finished_count, is_running = 0, True
        while is_running:
            time.sleep(_POLL_SECONDS)
            is_running = self._process.poll() is None
            for cell in self._cells[finished_count:]:
                deadline.set_location(cell.location)
                is_finished = (self._directory / f"{finished_count}.end").exists()
                stdout_file = self._directory / f"{finished_count}.out"
                if stdout_file.exists() and stdout_file.stat().st_size > MAX_PRINTED_BYTES:
                    message = (
                        f"this cell printed more than the limit of {MAX_PRINTED_BYTES:,} bytes"
                    )
                    raise ExecutionAborted(message, "Print a summary instead.", cell.location)
                if not is_finished:
                    break
                finished_count += 1
        return finished_count

    def _read_result(self, index: int, graded_cells: Sequence[Statement]) -> CellResult:
        printed = (self._directory / f"{index}.out").read_bytes().decode(errors="surrogateescape")
        printed = self._replace_server_address(printed.replace("\r\n", "\n"))
        text, root = printed.removesuffix("\n"), self._workspace.root
        error, value = pickle.loads((self._directory / f"{index}.end").read_bytes())
        failure = None
        if error:
            message, _, detail = self._replace_server_address(error[0]).partition("\n\n")
            # `verify` calls what an answer has defined, so the line to show is the answer's.
            cell = (
                graded_cells[0]
                if (failed_cell := self._cells[index]) in graded_cells
                else failed_cell
            )
            frames = (line for path, line in reversed(error[1]) if path == cell.location.path)
            span = self._find_span(SourceLocation(cell.location.path, next(frames, None) or 0))
            failure = ExecutionError(
                message.rstrip(), detail.strip(), f"{text}\n" if printed else "", span
            )
        printed_output = TextOutput("text", text) if printed else None
        return CellResult(
            relativize_paths(failure, root),
            relativize_paths(printed_output, root),
            relativize_paths(value, root),
        )

    def _find_span(self, location: SourceLocation) -> SourceSpan | None:
        """Return a span at the start of the line at `location`, if a cell has that line."""
        for cell in self._cells:
            lines = dict(enumerate(cell.code.split("\n"), cell.location.line))
            if cell.location.path == location.path and (
                line := lines.get(location.line, "").strip()
            ):
                return SourceSpan(location, line, 0, 1)
        return None

    def _replace_server_address(self, text: str) -> str:
        return text.replace(f"127.0.0.1:{self._port}", SERVER_HOST) if self._port else text
