"""The main loop of a worker process, which runs tasks from its pipe until the pipe closes."""

import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from fileslab.core.errors import CourseError, ExecutionAborted
from fileslab.core.imports import enable_lazy_imports
from fileslab.course.layout import Course
from fileslab.execution.deadline import WorkerStatus, read_worker_status

if TYPE_CHECKING:
    from fileslab.execution.executor import Executor


def run_worker(
    course: Course, directory: Path, pipe: Any, inherited_pipes: Sequence[Any]
) -> NoReturn:
    """Run the tasks received on `pipe` in `directory`, and send back each result or error.

    `inherited_pipes` are the pool's pipe ends that a forked process must close.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    enable_lazy_imports()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for inherited_pipe in inherited_pipes:
        inherited_pipe.close()
    # DuckDB prints profiles and warnings directly, and can read /dev/stdin.
    devnull = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(devnull, descriptor)
    os.environ |= {"TZ": "UTC", "DUCKDB_AGENT_MODE": "0"}
    if sys.platform == "win32":
        threading.Thread(target=_exit_with_parent, args=[directory], daemon=True).start()
    # Import DuckDB before the first task arrives.
    with suppress(CourseError):
        _import_executor_class()
    executor = None
    with suppress(EOFError, OSError):
        while True:
            task, item = pipe.recv()
            try:
                executor = executor or _import_executor_class()(course, directory)
                result = task(executor, item)
            except MemoryError:
                result = create_memory_error(
                    course.settings.memory_mb, read_worker_status(directory)
                )
            except (CourseError, OSError) as error:
                result = error
            except Exception as error:
                hint = "This is a bug in fileslab. Please report it, with the script."
                result = ExecutionAborted(
                    f"internal error: {error!r}", hint, read_worker_status(directory).location
                )
            pipe.send(result)
    _clean_up_and_exit(directory)


def _import_executor_class() -> type[Executor]:
    """Import Executor after the version check, since the import may fail on other versions."""
    from fileslab.engine.versions import require_supported_version

    require_supported_version()
    from fileslab.execution.executor import Executor

    return Executor


def create_memory_error(memory_mb: float, status: WorkerStatus) -> ExecutionAborted:
    hint = "Reduce memory use, or raise memory_mb under [tool.fileslab] in pyproject.toml."
    return status.create_limit_error(f"ran out of memory (the limit is {memory_mb:g} MB)", hint)


def _exit_with_parent(directory: Path) -> NoReturn:
    """Exit when the pool's process dies. Windows has no SIGALRM to end an orphaned worker."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    _clean_up_and_exit(directory)


def _clean_up_and_exit(directory: Path) -> NoReturn:
    """Remove `directory` and exit, after the pool was killed without cleaning up."""
    shutil.rmtree(directory, ignore_errors=True)
    with suppress(OSError):
        directory.parent.rmdir()
    if sys.platform == "win32":
        # On Windows even os._exit runs library cleanup, which can block on a dead thread's lock.
        os.kill(os.getpid(), signal.SIGTERM)
    # A normal exit would wait for the file servers of the databases that grading caches.
    os._exit(0)
