"""The screen layout of `learn`. Content that does not fit can be scrolled."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from fileslab.cli.keys import DOWN, PAGE_DOWN, PAGE_UP, UP
from fileslab.core import filesystem
from fileslab.core.text import format_count, get_display_width
from fileslab.course.exercises import Exercise
from fileslab.grading.grade import EMPTY_GRADE, ExerciseSpec, Grade
from fileslab.reporting.terminal import exercises as views
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    BOLD,
    DIM,
    ERROR,
    Line,
    build_line,
    clear_screen,
    print_lines,
    wrap_text,
)

_MENU_ROWS = (
    {"e": "edit", "h": "hint", "x": "expected", "d": "data rules", "o": "open shell", "t": "task"},
    {"r": "read lesson", "l": "list", "s": "solution", "n": "next", "q": "quit"},
)
MENU_KEYS = [key for menu in _MENU_ROWS for key in menu]
_MENU_LINES = [
    build_line(
        *(span for key, label in menu.items() for span in ((key, ACCENT), (f" {label}  ", DIM)))
    )
    for menu in _MENU_ROWS
]


@dataclass
class Viewport:
    """A scrollable body between a fixed header and footer."""

    header: Sequence[Line] = ()
    body: Sequence[Line] = ()
    footer: Sequence[Line] = ()
    scroll_offset: int = 0

    @property
    def body_height(self) -> int:
        """The rows available to the body. The cursor and the scroll status each take one."""
        return max(
            shutil.get_terminal_size().lines - _measure_height([*self.header, *self.footer]) - 2, 1
        )

    @property
    def max_scroll_offset(self) -> int:
        return next(
            offset
            for offset in range(len(self.body) + 1)
            if _measure_height(self.body[offset:]) <= self.body_height
        )

    def scroll(self, key: str) -> bool:
        """Scroll by `key`. Return False if it is not a scroll key or the whole body is visible."""
        deltas = {UP: -1, DOWN: 1, PAGE_UP: 1 - self.body_height, PAGE_DOWN: self.body_height - 1}
        if key not in deltas or not self.max_scroll_offset:
            return False
        self.scroll_offset = min(max(self.scroll_offset + deltas[key], 0), self.max_scroll_offset)
        return True

    def draw(self) -> None:
        visible_lines = list(self.body[self.scroll_offset : self.scroll_offset + self.body_height])
        while visible_lines[1:] and _measure_height(visible_lines) > self.body_height:
            visible_lines.pop()
        remaining_count = len(self.body) - self.scroll_offset - len(visible_lines)
        status_line = BLANK
        if self.scroll_offset or remaining_count:
            position = (
                f"↓ {format_count(remaining_count, 'more line')}"
                if remaining_count
                else f"↑ {format_count(self.scroll_offset, 'line')} above"
            )
            status_line = build_line(
                (position, ACCENT), (": space, b and the arrow keys scroll", DIM)
            )
        clear_screen()
        print_lines(*self.header, *visible_lines, status_line, *self.footer)


def _measure_height(lines: Sequence[Line]) -> int:
    """Return the number of terminal rows that `lines` occupy, including wrapped rows."""
    terminal_width = shutil.get_terminal_size().columns
    return sum(
        max(-(-sum(get_display_width(text) for text, _ in line) // terminal_width), 1)
        for line in lines
    )


@dataclass
class ExerciseScreen:
    """The display state of one exercise."""

    exercise: Exercise
    spec: ExerciseSpec | None = None
    grade: Grade = EMPTY_GRADE
    answer_signature: filesystem.FileSignature | None = None
    hint_count: int = 0
    show_solution: bool = False
    viewport: Viewport = field(default_factory=Viewport)

    def draw(self, states: Sequence[str], *, error_message: str = "", last_key: str = "") -> None:
        exercise = self.exercise
        header = [
            (*build_line((f"Exercise {exercise.id}   ", BOLD)), *views.format_progress_bar(states))
        ]
        footer = (
            [build_line("Press ", ("n", ACCENT), " for the next exercise.")]
            if self.grade.solved
            else []
        )
        self.viewport = viewport = Viewport(header, (), [*footer, *_MENU_LINES])
        extra_lines = views.format_hints(exercise, self.hint_count)
        extra_lines += [BLANK, *views.format_solution(exercise)] if self.show_solution else []
        extra_lines += wrap_text(error_message, ERROR) if error_message else []
        bodies = [[*body, *extra_lines] for body in self._build_body_variants(last_key == "t")]
        viewport.body = next(
            (body for body in bodies if _measure_height(body) <= viewport.body_height), bodies[-1]
        )
        if error_message or (extra_lines and last_key in ("h", "s")):
            viewport.scroll_offset = viewport.max_scroll_offset
        viewport.draw()

    def _build_body_variants(self, task_only: bool) -> list[list[Line]]:
        """Return the alternative bodies, longest first.

        The task is dropped before the feedback, because the answer file also contains it.
        """
        exercise, grade = self.exercise, self.grade
        task = [BLANK, *views.format_task(exercise, self.spec), BLANK]
        if grade == EMPTY_GRADE:
            return [[*task, build_line("Write your answer there and save: it is graded at once.")]]
        if task_only:
            return [[*task, *views.format_grade(exercise, grade, 0)[:2]]]
        short_task = [BLANK, *views.format_task(exercise, self.spec, show_inputs=False), BLANK]
        feedback = views.format_grade(exercise, grade, 6)
        return [task + views.format_grade(exercise, grade), short_task + feedback, feedback]
