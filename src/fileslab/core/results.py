"""What checking a file gives: its diagnostics, and the edits that fix them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fileslab.core.models import RenderedOutput, SourceLocation, Statement


@dataclass(frozen=True)
class Edit:
    """A replacement of the characters from `start` to `end` in a file by `text`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Diagnostic:
    """A problem at a source location, with the edit that fixes it if there is one."""

    location: SourceLocation
    message: str
    statement: Statement | None = None
    notes: tuple[str, ...] = ()
    expected: RenderedOutput | None = None
    actual: RenderedOutput | None = None
    hint: str = ""
    edit: Edit | None = None
    script_references: tuple[tuple[str, str], ...] = ()
    """For a page's block: each script that it may show, with the statement's name or exercise."""
    is_unreadable: bool = False
    """Whether the file could not be loaded, so that nothing in it was checked."""
    suggested_directive: str = ""
    """A directive that resolves the diagnostic, if the author confirms the behavior."""
    is_shown_result: bool = False
    """Whether it reports a false result in a Markdown script."""
    baseline_key: str = ""
    """For a statement that fails in a Markdown script: its checksum in the baseline."""


@dataclass(frozen=True)
class FileSnapshot:
    """The file that the edits of a `FileResult` apply to, as it was when it was checked."""

    path: str
    data: bytes | None
    text: str
    header_edit: Edit | None = None
    """An edit to apply only when all other edits are applied."""
    should_remove: bool = False
    is_page: bool = False


class UnverifiedResult(NamedTuple):
    line: int
    reason: str


class ShownCounts(NamedTuple):
    """The results that a page shows outside managed blocks, by verdict."""

    verified: int = 0
    different: int = 0
    unverified: tuple[UnverifiedResult, ...] = ()


class SurvivingMutant(NamedTuple):
    is_fragile: bool
    line: int
    edit: str
    """The edit of the solution, as OLD ==> NEW."""


class MutantScore(NamedTuple):
    """How the mutants of one solution were graded in an audit."""

    exercise: str
    refused_count: int
    survivors: tuple[SurvivingMutant, ...]

    @property
    def counts(self) -> dict[str, int]:
        fragile_count = sum(mutant.is_fragile for mutant in self.survivors)
        missed_count = len(self.survivors) - fragile_count
        return {"refused": self.refused_count, "fragile": fragile_count, "missed": missed_count}


@dataclass(frozen=True)
class FileResult:
    """The result of checking one script, golden or page."""

    path: str
    diagnostics: tuple[Diagnostic, ...] = ()
    skip_reason: str = ""
    summary: str = ""
    notes: tuple[str, ...] = ()
    snapshot: FileSnapshot | None = None
    is_partial: bool = False
    """Whether only part of the file was skipped, and the rest was checked."""
    ignored_notes: tuple[str, ...] = ()
    """Notes on the fences and markers that were not checked, in case one should have been."""
    shown: ShownCounts | None = None
    """None unless the file is a page whose shown results were looked for."""
    known_failures: tuple[Diagnostic, ...] = ()
    """The failures that are in the baseline."""
    mutant_scores: tuple[MutantScore, ...] = ()

    @property
    def status(self) -> Literal["failed", "skipped", "passed"]:
        return "failed" if self.diagnostics else "skipped" if self.skip_reason else "passed"
