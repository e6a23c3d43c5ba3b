"""Run a script to display its outputs to a learner. This runs in a worker."""

from fileslab.check.failures import diagnose_failures
from fileslab.core.models import ScriptRun
from fileslab.core.results import FileResult
from fileslab.course.inputs import collect_inputs
from fileslab.course.loading import load_script
from fileslab.execution.executor import Executor
from fileslab.execution.network_dependencies import split_offline_script
from fileslab.execution.output_directory import CopiedFiles, copy_to_output_directory
from fileslab.execution.requirements import format_skipped_note, get_skip_reason


def run_lesson(executor: Executor, path: str) -> tuple[FileResult, ScriptRun | None, CopiedFiles]:
    """Run the script `path` without its solutions, and copy the files that it writes to `out/`.

    Return the file result, the run (None if the script was skipped) and the copied files.
    """
    script = load_script(executor.course, path)
    if reason := get_skip_reason(executor.course, script):
        return FileResult(path, skip_reason=reason), None, CopiedFiles()
    script, skipped_statements = split_offline_script(executor, script)
    lesson = script.without_solutions()
    run = ScriptRun(lesson, executor.run(lesson))
    outputs = iter(run.outputs)
    padded_outputs = tuple(
        None if statement.exercise else next(outputs) for statement in script.statements
    )
    copied_files = copy_to_output_directory(
        executor.get_workspace(), collect_inputs(executor.course, script), record=True
    )
    skip_reason = format_skipped_note(script, skipped_statements)
    file_result = FileResult(
        path, diagnose_failures(executor, run), skip_reason, is_partial=any(run.outputs)
    )
    return file_result, ScriptRun(script, padded_outputs), copied_files
