"""Check a script's `needs` requirements against the current environment."""

from collections.abc import Sequence
from importlib.util import find_spec

from fileslab.core.errors import CourseError, format_install_command
from fileslab.core.models import Script, Statement, is_python
from fileslab.core.text import format_line_summary
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course

NO_NETWORK_MESSAGE = "needs the network; allow it with --online"


def get_skip_reason(course: Course, script: Script) -> str:
    """Return the reason to skip all of `script`, with a hint, or "" if it can run."""
    packages = [name for name in script.requirements if name not in ("server", "network")]
    if missing := [name for name in packages if not find_spec(name)]:
        return f"needs {', '.join(missing)}; install with: {format_install_command(missing)}"
    return NO_NETWORK_MESSAGE if lacks_network(course, script) and is_python(script.path) else ""


def check_requirements(course: Course, exercise: Exercise) -> None:
    """Raise CourseError if the setup of `exercise` has an unmet requirement."""
    if reason := get_skip_reason(course, exercise.setup):
        raise CourseError(f"exercise {exercise.id} {reason}")


def lacks_network(course: Course, script: Script) -> bool:
    return "network" in script.requirements and not course.online


def format_skipped_note(script: Script, skipped: Sequence[Statement]) -> str:
    """Return a note on the `skipped` statements of `script`, or "" if there are none."""
    lines = [statement.location.line for statement in skipped]
    files = sorted({statement.location.path for statement in skipped} - {script.path})
    state = f"skipped, some in {', '.join(files)}" if files else "skipped"
    return (
        f"{format_line_summary(lines, 'statement', state)}: {NO_NETWORK_MESSAGE}" if lines else ""
    )
