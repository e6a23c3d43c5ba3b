"""Render docs/learn.svg from the real `fileslab learn`, run in a pseudo-terminal.

python tools/screenshot.py [--light] [FILE]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

import pexpect
from rich.console import Console
from rich.terminal_theme import DEFAULT_TERMINAL_THEME, MONOKAI
from rich.text import Text

COLUMNS, LINES = 80, 44
FILESLAB = [sys.executable, "-m", "fileslab"]
ANSWER = """SELECT count(*) AS jobs, count(conclusion = 'failure') AS failures
FROM 'out/jobs/*/*.parquet'
WHERE os = 'windows-latest';
"""
CLEAR_SCREEN = "\x1b[2J\x1b[H"


def capture_final_screen(course: Path) -> str:
    """Run `learn` in `course`, submit ANSWER, request a hint, and return the ANSI screen text."""
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    child = pexpect.spawn(
        FILESLAB[0],
        [*FILESLAB[1:], "learn", "4.2"],
        cwd=course,
        env=environment | {"TERM": "xterm-256color"},
        dimensions=(LINES, COLUMNS),
        encoding="utf-8",
    )
    child.expect("graded at once")
    (course / "answers/4.2.sql").write_text(ANSWER)
    child.expect("Not yet.*quit")
    child.send("h")
    child.expect("Hint 1.*quit")
    screen: str = (child.before + child.after).rpartition(CLEAR_SCREEN)[2]
    child.send("q")
    child.expect(pexpect.EOF)
    return screen.replace("\r\n", "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=Path(__file__).parent.parent / "docs/learn.svg")
    parser.add_argument("--light", action="store_true", help="on a white background")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([*FILESLAB, "init", directory], check=True, stdout=subprocess.DEVNULL)
        screen = capture_final_screen(Path(directory))
    console = Console(record=True, width=COLUMNS, file=StringIO())
    console.print(Text.from_ansi(screen), soft_wrap=True)
    theme = DEFAULT_TERMINAL_THEME if arguments.light else MONOKAI
    svg = console.export_svg(title="fileslab learn", theme=theme, unique_id="learn")
    # Without the web font that rich links to, the SVG needs no network.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace(
        "Fira Code", "DejaVu Sans Mono, Menlo, Consolas"
    )
    svg = svg.replace("&#160;", " ").replace("<text ", '<text xml:space="preserve" ')
    Path(arguments.file).write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
