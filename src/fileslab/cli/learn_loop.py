"""The event loop of `learn`, which handles key presses and saves of the answer file."""

import os
import shlex
import shutil
import sys
import time
from collections import deque
from concurrent.futures import Future, wait
from contextlib import suppress

from fileslab.cli.keys import RestoreTerminal, enter_cbreak_mode, poll_key
from fileslab.cli.learn_screen import MENU_KEYS, ExerciseScreen, Viewport
from fileslab.cli.progress import format_progress, open_graded_session, show_page
from fileslab.cli.run import open_shell, run_in_foreground
from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.course.exercises import Exercise
from fileslab.course.layout import Course
from fileslab.grading.grade import SOLVED_STATES, Grade
from fileslab.reporting.terminal import exercises as views
from fileslab.reporting.terminal.console import (
    ACCENT,
    BLANK,
    DIM,
    SUCCESS,
    Line,
    build_line,
    clear_screen,
    print_lines,
)
from fileslab.reporting.terminal.constraints import format_constraints
from fileslab.services.courses import find_lesson_page
from fileslab.services.learner import LearnerSession

_POLL_INTERVAL_SECONDS = 0.01
_REDRAW_KEY = "\x0c"
_GO_BACK_PROMPT = build_line(("Any key goes back.", DIM))
_FALLBACK_EDITORS = ("nano", "vi", "notepad")


def run_learn_loop(course: Course, name: str | None) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        hint = "Write answers/ID.sql, then run: fileslab grade ID"
        raise CourseError("learn needs a terminal", hint)
    session = open_graded_session(course)
    selected = session.select_exercises([name] if name else [])
    unsolved = (
        candidate
        for candidate in selected
        if session.progress.get_state(candidate) not in SOLVED_STATES
    )
    exercise = next(unsolved, selected[0]) if name else session.find_next_unsolved()
    pending_keys = deque[str]()
    # A single worker caches the exercise's databases between saves.
    with (
        session.start_workers(),
        enter_cbreak_mode(on_resume=lambda: pending_keys.append(_REDRAW_KEY)) as restore_terminal,
    ):
        loop = _EventLoop(session, pending_keys, restore_terminal)
        while exercise and loop.run_exercise(exercise):
            exercise = session.find_next_unsolved(exercise)
    closing_message = ("Every exercise is solved. Well done.", SUCCESS)
    if exercise:
        closing_message = ("Go on any time: fileslab learn", DIM)
    print_lines(BLANK, views.format_progress_bar(session.get_states()), build_line(closing_message))


class _EventLoop:
    def __init__(
        self, session: LearnerSession, pending_keys: deque[str], restore_terminal: RestoreTerminal
    ) -> None:
        self.session = session
        self.pending_keys = pending_keys
        self.restore_terminal = restore_terminal

    def run_exercise(self, exercise: Exercise) -> bool:
        """Handle events for `exercise`. Return True to go to the next one, or False to quit."""
        self.session.progress.create_answer_file(exercise)
        screen = ExerciseScreen(exercise)
        while True:
            has_changed = self._read_answer_signature(screen) != screen.answer_signature
            if has_changed and not {"n", "q"} & set(self.pending_keys):
                self._regrade_answer(screen)
            key = (
                self.pending_keys.popleft()
                if self.pending_keys
                else poll_key(_POLL_INTERVAL_SECONDS).lower()
            )
            if key in ("n", "q", "\x04"):
                return key == "n"
            if screen.viewport.scroll(key):
                screen.viewport.draw()
            elif key in (*MENU_KEYS, _REDRAW_KEY):
                self._handle_key(screen, key)

    def _read_answer_signature(self, screen: ExerciseScreen) -> filesystem.FileSignature | None:
        try:
            return filesystem.get_signature(self.session.course.root / screen.exercise.answer_path)
        except OSError:
            # Some editors briefly remove the file while saving it.
            return screen.answer_signature

    def _regrade_answer(self, screen: ExerciseScreen) -> None:
        screen.answer_signature = self._read_answer_signature(screen)
        try:
            screen.spec = screen.spec or self.session.get_exercise_spec(screen.exercise)
            # Draw the verdict immediately, then again with its counterexample.
            for is_preliminary in (True, False):
                submission = self.session.start_grading(
                    screen.exercise, is_preliminary=is_preliminary
                )
                if not self._wait_for_grade(submission.future, screen):
                    submission.future.cancel()
                    return
                [screen.grade] = self.session.collect_grades([submission])
                if screen.grade.solved:
                    screen.hint_count = 0
                screen.draw(self.session.get_states())
                if not screen.grade.is_preliminary:
                    break
            self.session.warm_up(screen.exercise)
        except CourseError as error:
            screen.draw(self.session.get_states(), error_message=str(error))

    def _wait_for_grade(self, future: Future[Grade], screen: ExerciseScreen) -> bool:
        """Wait for `future`. Return False if the learner first saves again, skips or quits."""
        start_time, is_status_printed = time.monotonic(), False
        while not wait([future], _POLL_INTERVAL_SECONDS).done:
            self.pending_keys += poll_key(0).lower()
            elapsed_seconds = time.monotonic() - start_time
            if elapsed_seconds > 0.6 and not is_status_printed:
                is_status_printed = True
                # A newline would scroll the title off a full screen.
                print("Running... Save again to start over.", end="\r", flush=True)
            # Let a short run finish: cancelling it kills the worker and discards its caches.
            if {"n", "q"} & set(self.pending_keys) or (
                elapsed_seconds > 1
                and self._read_answer_signature(screen) != screen.answer_signature
            ):
                return False
        return True

    def _handle_key(self, screen: ExerciseScreen, key: str) -> None:
        error_message = ""
        try:
            self._dispatch_key(screen, key)
        except CourseError as error:
            error_message = str(error)
        screen.draw(self.session.get_states(), error_message=error_message, last_key=key)

    def _dispatch_key(self, screen: ExerciseScreen, key: str) -> None:
        course, exercise = self.session.course, screen.exercise
        lesson = course.get_lesson_id(exercise.setup.path)
        match key:
            case "h":
                screen.hint_count = min(screen.hint_count + 1, len(exercise.solution.hints) or 1)
            case "x" if screen.spec:
                self._show_in_viewport(screen, views.format_expected_result(screen.spec))
            case "d" if screen.spec:
                self._show_in_viewport(screen, format_constraints(exercise, screen.spec))
            case "l":
                full_list = format_progress(self.session)
                fits = len(full_list) < shutil.get_terminal_size().lines - 1
                self._show_in_viewport(
                    screen, full_list if fits else format_progress(self.session, lesson)
                )
            case "s" if not screen.show_solution:
                print_lines(
                    build_line(
                        "Show the solution? ", ("y", ACCENT), " shows it, any other key goes back."
                    )
                )
                screen.show_solution = self._wait_for_key(screen) == "y"
            case "e":
                with self.restore_terminal():
                    run_in_foreground([*_find_editor_command(), exercise.answer_path], course.root)
            case "o":
                with self.restore_terminal():
                    clear_screen()
                    open_shell(course, exercise.setup)
                print_lines(_GO_BACK_PROMPT)
                self._wait_for_key(screen)
            case "r":
                if not (page := find_lesson_page(course, exercise.setup.path)):
                    raise CourseError("this lesson has no page")
                clear_screen()
                show_page(course, page)
                print_lines(_GO_BACK_PROMPT)
                self._wait_for_key(screen)

    def _show_in_viewport(self, screen: ExerciseScreen, lines: list[Line]) -> None:
        """Display `lines` until a key other than a scroll key is pressed."""
        viewport = Viewport([], lines, [_GO_BACK_PROMPT])
        viewport.draw()
        while viewport.scroll(self._wait_for_key(screen)):
            viewport.draw()

    def _wait_for_key(self, screen: ExerciseScreen) -> str:
        """Return the next key, or "" if the answer file is saved first."""
        while self._read_answer_signature(screen) == screen.answer_signature:
            if (
                key := self.pending_keys.popleft()
                if self.pending_keys
                else poll_key(_POLL_INTERVAL_SECONDS)
            ):
                return key.lower()
        return ""


def _find_editor_command() -> list[str]:
    editor = (
        os.environ.get("EDITOR")
        or os.environ.get("VISUAL")
        or next(filter(shutil.which, _FALLBACK_EDITORS), "")
    )
    with suppress(ValueError):
        arguments = [editor] if shutil.which(editor) else shlex.split(editor, posix=os.name != "nt")
        if executable := arguments and shutil.which(arguments[0].strip('"')):
            return [executable, *arguments[1:]]
    raise CourseError(
        f"editor not found: {editor}" if editor else "no editor found",
        "Set the environment variable EDITOR to your editor's command.",
    )
