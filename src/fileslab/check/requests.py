"""The request that a worker receives to check a script, and the result that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fileslab.core.models import RenderedOutput, ScriptRun, SourceLocation
from fileslab.core.results import FileResult
from fileslab.golden.format import GoldenHeader


@dataclass(frozen=True)
class CheckRequest:
    path: str
    update_command: str = "fileslab update"
    """The command that accepts the script's new outputs."""
    derive_masks: bool = False
    """Whether to derive the size masks again even if the SQL is unchanged."""
    include_outputs: bool = False
    """Whether to return the run and the golden's outputs, which pages need."""
    cached_header: GoldenHeader | None = None
    """The header from an earlier check on the same data, whose golden may not have been written."""
    aborted_statements: tuple[tuple[SourceLocation, str], ...] = ()
    """In a Markdown script: the statements that have exceeded a limit, with that error."""


@dataclass(frozen=True)
class CheckResult:
    file_result: FileResult
    header: GoldenHeader | None = None
    """None if the script was skipped or failed to run."""
    exercise_count: int = 0
    run: ScriptRun | None = None
    """Set only if a page needs it."""
    golden_outputs: Mapping[str, RenderedOutput] = field(default_factory=dict)
    """The golden's outputs by name. Set only if a page needs them."""
