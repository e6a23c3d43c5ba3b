"""Check and update a Markdown script in process, with real DuckDB."""

from contextlib import chdir

from fileslab.check.fixes import apply_edits
from fileslab.check.requests import CheckRequest
from fileslab.check.script import check_script
from fileslab.course.layout import Course
from fileslab.course.settings import Settings
from fileslab.execution.executor import Executor


def format_fence(text, language="sql"):
    return f"```{language}\n{text}\n```\n\n"


class PageChecker:
    def __init__(self, directory):
        self._root, workspace = directory / "course", directory / "workspace"
        self._root.mkdir()
        workspace.mkdir()
        course = Course(self._root, Settings(scripts=("*.md", "*.mdx")))
        self._executor = Executor(course, workspace)

    def check(self, text, path="page.md"):
        """Return the FileResult of a page with `text`."""
        (self._root / path).write_bytes(text.encode())
        with chdir(self._root):
            return check_script(self._executor, CheckRequest(path)).file_result

    def get_verdicts(self, text):
        """Return the counts of verified, different and unverified results, and of failures."""
        result = self.check(text)
        verified, different, unverified = result.shown
        return verified, different, len(unverified), len(result.diagnostics) - different

    def update(self, text, path="page.md"):
        result = self.check(text, path)
        return apply_edits(result.snapshot, result.diagnostics)
