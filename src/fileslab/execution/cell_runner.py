"""The program that runs a Python script's cells: `python cell_runner.py DIRECTORY SCRIPT`.

Each line of standard input is the index N of a cell, which is read from DIRECTORY/N.json. The
program writes N.out (the cell's standard output) and N.end (its error and its value). It imports no
fileslab module beforehand, so that a cell sees the same interpreter state as in an editor.
"""

import ast
import json
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import types
from pathlib import Path
from typing import Any


def main(directory: Path, script_path: str) -> None:
    index_stream = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform != "win32":
        threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    sys.argv, sys.modules["__main__"] = [script_path], (script := types.ModuleType("__main__"))
    script.__file__ = script_path
    is_graded = False
    for index in map(int, index_stream):
        path, line, code, is_graded = json.loads((directory / f"{index}.json").read_bytes())
        # Redirect the descriptor, to also capture the output of libraries and child processes.
        with (directory / f"{index}.out").open("wb") as stdout_file:
            os.dup2(stdout_file.fileno(), 1)
        error, value, has_quit = None, None, False
        try:
            tree = ast.parse("\n" * (line - 1) + code, path)
            if is_graded:
                value = _evaluate_cell(tree, path, vars(script))
            else:
                exec(compile(tree, path, "exec"), vars(script))
        except BaseException as exception:
            has_quit = isinstance(exception, SystemExit) and not exception.code
            error = None if has_quit else _describe_error(exception)
        sys.stdout.flush()
        (directory / f"{index}.end").write_bytes(pickle.dumps((error, value)))
        if has_quit:
            (directory / "quit").touch()
            return
    if is_graded:
        # A normal interpreter shutdown would take longer than running the answer.
        os._exit(0)


def _evaluate_cell(tree: ast.Module, path: str, namespace: dict[str, Any]) -> object:
    """Execute `tree` in `namespace`, and return the value of its last expression as a table.

    If that expression is a `print` call with one argument, the argument's value is used.
    """
    last_expression, is_printed = None, False
    match tree.body[-1:]:
        case [ast.Expr(ast.Call(ast.Name("print"), [argument], []))] if not isinstance(
            argument, ast.Starred
        ):
            last_expression, is_printed = argument, True
        case [ast.Expr(expression)]:
            last_expression = expression
    del tree.body[len(tree.body) - bool(last_expression) :]
    exec(compile(tree, path, "exec"), namespace)
    if not last_expression:
        return None
    value = eval(compile(ast.Expression(last_expression), path, "eval"), namespace)
    if is_printed:
        print(value)
    from fileslab.execution.cell_values import convert_to_table

    return convert_to_table(value)


def _exit_with_parent(worker_pid: int) -> None:
    """Kill this process group when the worker dies, since a killed worker can't do so."""
    while os.getppid() == worker_pid:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


def _describe_error(error: BaseException) -> tuple[str, list[tuple[str, int | None]]]:
    """Return the message of `error`, and each traceback frame's file and line, outermost first."""
    locations = [
        (frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        locations.append((error.filename, error.lineno))
    return f"{type(error).__name__}: {error}", locations


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
