"""Index a course, and select the scripts, goldens and pages that a check covers."""

import posixpath
import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from unicodedata import normalize

from fileslab.check.goldens import find_orphaned_goldens
from fileslab.core.errors import CourseError
from fileslab.core.filesystem import read_source
from fileslab.core.models import is_markdown
from fileslab.course.exercises import (
    Exercise,
    ExerciseListing,
    load_exercises,
    merge_exercises,
    sort_in_study_order,
)
from fileslab.course.layout import Course, get_golden_path, get_stem
from fileslab.course.loading import load_script
from fileslab.course.selection import format_update_command, select_paths, select_scripts
from fileslab.markdown.examples import SQL_HINT
from fileslab.markdown.markers import Marker, Page, load_page


@dataclass(frozen=True)
class CheckPlan:
    """The paths of the files to check."""

    scripts: Sequence[str] = ()
    orphaned_goldens: Sequence[str] = ()
    pages: Sequence[str] = ()
    """Pages in which all blocks are compared, running any script that they need."""
    related_pages: Sequence[str] = ()
    """Pages in which only the blocks from `scripts` are compared."""
    is_whole_course: bool = False


class CourseIndex:
    """An index of a course's current files. Each file is read on first use."""

    def __init__(self, course: Course, scripts: list[str] | None = None) -> None:
        self.course = course
        self.scripts = course.list_scripts() if scripts is None else scripts
        self._pages: dict[str, Page | CourseError] = {}
        self._page_texts: dict[str, str] = {}
        self._script_exercises: dict[str, list[Exercise] | CourseError] = {}
        self._included_paths: dict[str, tuple[str, ...]] = {}
        self._scripts_by_golden: dict[str, list[str]] = {}
        self._scripts_by_stem: dict[str, list[str]] = {}
        for script in self.scripts:
            self._scripts_by_golden.setdefault(_get_golden_key(script), []).append(script)
            self._scripts_by_stem.setdefault(get_stem(script), []).append(script)
        self._resolve_script_name_cached = cache(self._resolve_script_name)

    def refresh(self, changed_paths: Set[str]) -> CourseIndex:
        """Return an index that reads only `changed_paths` again, unless files came or went."""
        course, known_paths = self.course, {*self.scripts, *self.pages}
        for path in changed_paths:
            if (course.root / path).is_file():
                is_listing_current = path in known_paths or not (
                    course.is_script(path) or course.is_page(path)
                )
            else:
                # An editor's temporary file is gone by now, and was never read.
                read_paths = chain(known_paths, *self._included_paths.values())
                was_read = any(f"{other}/".startswith(f"{path}/") for other in read_paths)
                is_listing_current = not (was_read or (course.root / path).exists())
            if not is_listing_current:
                return CourseIndex(course)
        index = CourseIndex(course, self.scripts)
        index.pages = self.pages
        stale_paths = changed_paths | {
            script
            for script in self.scripts
            if (included := self.get_included_paths(script)) is None or changed_paths & {*included}
        }
        index._pages = _without_keys(self._pages, stale_paths)
        index._page_texts = _without_keys(self._page_texts, stale_paths)
        index._script_exercises = _without_keys(self._script_exercises, stale_paths)
        index._included_paths = _without_keys(self._included_paths, stale_paths)
        return index

    @cached_property
    def pages(self) -> list[str]:
        return self.course.list_pages()

    @cached_property
    def is_mkdocs(self) -> bool:
        return any((self.course.root / f"mkdocs.{suffix}").is_file() for suffix in ("yml", "yaml"))

    @cached_property
    def exercises(self) -> ExerciseListing:
        """The exercises in study order, and the errors from loading them."""
        exercises = sort_in_study_order(self.course, list(self.exercises_by_id.values()))
        return exercises, self.exercise_errors

    @cached_property
    def exercises_by_id(self) -> dict[str, Exercise]:
        return {exercise.id: exercise for exercise in self._exercise_listing[0]}

    @property
    def exercise_errors(self) -> list[CourseError]:
        return self._exercise_listing[1]

    @cached_property
    def _exercise_listing(self) -> ExerciseListing:
        for path in self.scripts:
            if path not in self._script_exercises:
                self._script_exercises[path] = load_exercises(self.course, path)
        return merge_exercises(self._script_exercises[path] for path in self.scripts)

    def get_included_paths(self, script: str) -> tuple[str, ...] | None:
        """Return the files that `script` includes with `.read`, or None if that is unknown."""
        with suppress(CourseError):
            if script not in self._included_paths:
                has_includes = b".read" in read_source(self.course.root, script)
                paths = load_script(self.course, script).included_paths if has_includes else ()
                self._included_paths[script] = paths
        return self._included_paths.get(script)

    def is_script(self, path: str) -> bool:
        return path in self._scripts_by_stem.get(get_stem(path), ())

    def get_update_command(self, script: str) -> str:
        namesakes = self._scripts_by_stem.get(get_stem(script), ())
        return format_update_command(self.course, script, namesakes)

    def find_colliding_scripts(self, script: str) -> list[str]:
        """Return the scripts whose golden path collides with that of `script` on some system."""
        return [
            other for other in self._scripts_by_golden[_get_golden_key(script)] if other != script
        ]

    def get_page(self, path: str) -> Page | CourseError:
        """Return the page at `path`, or the error from loading it."""
        if path not in self._pages:
            try:
                self._pages[path] = load_page(self.course.root, path)
            except CourseError as error:
                self._pages[path] = error
        return self._pages[path]

    def find_marker_scripts(self, marker: Marker) -> list[str]:
        """Return the scripts that may contain the statement to which `marker` refers."""
        if marker.kind == "exercise":
            exercise = self.exercises_by_id.get(marker.name)
            return [exercise.setup.path] if exercise else []
        return self._resolve_script_name_cached(
            marker.script, posixpath.dirname(marker.location.path)
        )

    def _resolve_script_name(self, name: str, page_directory: str) -> list[str]:
        """Return the scripts whose path is or ends with `name`, and is nearest `page_directory`."""
        if self.is_script(name):
            return [name]
        matches = [
            script
            for stem in dict.fromkeys([posixpath.basename(name), get_stem(name)])
            for script in self._scripts_by_stem.get(stem, ())
            if any(f"/{path}".endswith(f"/{name}") for path in (script, script.rpartition(".")[0]))
        ]
        prefix_lengths = {
            script: len(posixpath.commonpath([page_directory, posixpath.dirname(script)]))
            for script in matches
        }
        return [
            script for script in matches if prefix_lengths[script] == max(prefix_lengths.values())
        ]

    def find_page_scripts(self, path: str) -> set[str]:
        """Return the scripts that the page `path` shows, including `path` if it is a script."""
        scripts = {path} if self.is_script(path) else set()
        if isinstance(page := self.get_page(path), CourseError):
            return scripts
        return scripts.union(*map(self.find_marker_scripts, page.markers))

    def find_unmarked_pages(self, paths: Sequence[str]) -> list[str]:
        """Return the pages among `paths` that are no scripts and have no marker.

        A README without SQL is left out, since it is only a table of contents.
        """
        pages = ((path, self.get_page(path)) for path in paths if not self.is_script(path))
        return [
            path
            for path, page in pages
            if isinstance(page, Page) and not page.markers
            if get_stem(path).lower() != "readme" or SQL_HINT.search(page.snapshot.text)
        ]

    def find_dependent_pages(self, scripts: Sequence[str]) -> list[str]:
        """Return the pages with a block from `scripts`, and invalid pages that may have one."""
        script_paths = set(scripts)
        exercise_ids = (
            exercise.id
            for exercise in self.exercises_by_id.values()
            if exercise.setup.path in script_paths
        )
        patterns = [
            *map(re.escape, map(get_stem, script_paths)),
            *(rf"exercise\s+{re.escape(exercise_id)}" for exercise_id in exercise_ids),
        ]
        reference_pattern = re.compile("|".join(patterns))

        def is_dependent(path: str) -> bool:
            with suppress(CourseError):
                if (text := self._page_texts.get(path)) is None:
                    text = read_source(self.course.root, path).decode(errors="replace")
                    self._page_texts[path] = text
                # Parse only a page whose text contains a script's name or an exercise id.
                if path in script_paths or (patterns and reference_pattern.search(text)):
                    is_invalid = isinstance(self.get_page(path), CourseError)
                    return is_invalid or bool(script_paths & self.find_page_scripts(path))
            return False

        return list(filter(is_dependent, self.pages))

    def build_plan(self, names: Sequence[str]) -> CheckPlan:
        """Return the plan for the files that `names` select, or for all if `names` is empty."""
        course, scripts = self.course, self.scripts or select_scripts(self.course, ())
        orphaned_goldens, pages = find_orphaned_goldens(course, scripts), self.pages
        if not names:
            return CheckPlan(scripts, orphaned_goldens, pages, is_whole_course=True)
        selected, whole_pages, partial_pages = set[str](), set[str](), set[str]()
        for name in names:
            matches = set(select_paths(course, [*scripts, *orphaned_goldens, *pages], [name]))
            selected |= matches
            target_pages = whole_pages if matches.isdisjoint(scripts) else partial_pages
            target_pages.update(matches & set(pages))
            whole_pages |= matches & {*pages} & {*scripts}
        for page in whole_pages:
            selected |= self.find_page_scripts(page)
        selected_scripts = [script for script in scripts if script in selected]
        related_pages = (
            partial_pages | set(self.find_dependent_pages(selected_scripts))
        ) - whole_pages
        orphaned_goldens = [path for path in orphaned_goldens if path in selected]
        return CheckPlan(
            selected_scripts, orphaned_goldens, sorted(whole_pages), sorted(related_pages)
        )


def _without_keys[T](mapping: Mapping[str, T], keys: Set[str]) -> dict[str, T]:
    return {key: value for key, value in mapping.items() if key not in keys}


def _get_golden_key(script: str) -> str:
    golden = script if is_markdown(script) else get_golden_path(script)
    return normalize("NFC", golden).casefold()
