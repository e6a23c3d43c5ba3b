"""Capture docs/web.png from the real `fileslab web`, in Chromium. It needs the `test-web` extra."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("benchmark")))
from browser import open_chromium_page, serve_course
from lab import Workspace

ANSWER = """SELECT workflowName, conclusion, createdAt
FROM runs
QUALIFY row_number() OVER (PARTITION BY workflowName ORDER BY databaseId DESC) = 1
ORDER BY workflowName;"""

with (
    tempfile.TemporaryDirectory() as directory,
    open_chromium_page(viewport={"width": 1280, "height": 900}) as page,
    serve_course(
        Workspace(Path(directory), 0).create_bundled_course(), page, "/lessons/02-friendly-sql.md"
    ),
):
    cell = page.locator("#exercise-2\\.3")
    cell.locator("textarea").fill(ANSWER)
    cell.get_by_role("button", name="Submit").click()
    cell.locator(".editor mark").wait_for()
    cell.evaluate("cell => cell.scrollIntoView()")
    page.wait_for_timeout(1000)
    page.screenshot(path=Path(__file__).parent.parent / "docs" / "web.png")
