"""Run the CLI in a process forked from a server that has already imported it and DuckDB.

Imports take longer than most of the tests' commands. All else is as in a new process.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import fileslab

_PRELOADED_PACKAGES = ("audit", "check", "cli", "course", "reporting", "services")
_TIMEOUT_SECONDS = 600


@cache
def _get_context():
    root = Path(fileslab.__file__).parent
    modules = [
        module.name
        for package in _PRELOADED_PACKAGES
        for module in pkgutil.walk_packages([root / package], f"fileslab.{package}.")
    ]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *modules])
    return context


def run_forked(arguments, cwd, env, stdin):
    """Run fileslab with `arguments`, and return its result as `subprocess.run` does."""
    with tempfile.TemporaryDirectory() as directory:
        streams = [Path(directory, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin, encoding="utf-8")
        process = _get_context().Process(target=_run_cli, args=(arguments, cwd, env, streams))
        process.start()
        process.join(_TIMEOUT_SECONDS)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, _TIMEOUT_SECONDS)
        outputs = (path.read_text(encoding="utf-8") for path in streams[1:])
        return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


def _run_cli(arguments, cwd, env, streams):
    from fileslab.cli import main

    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(descriptor, "w" if descriptor else "r", encoding="utf-8", closefd=False)
        for descriptor in range(3)
    )
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["fileslab", *arguments]
    main()
