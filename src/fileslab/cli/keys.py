"""Read single key presses from a terminal by polling, without a thread."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

UP, DOWN, PAGE_UP, PAGE_DOWN = "k", "j", "b", " "
type RestoreTerminal = Callable[[], AbstractContextManager[None]]
"""Returns a context manager that restores the original terminal mode, to run another program."""

if sys.platform == "win32":
    import msvcrt
    from contextlib import nullcontext

    _NAVIGATION_KEYS = {"H": UP, "P": DOWN, "I": PAGE_UP, "Q": PAGE_DOWN}

    @contextmanager
    def enter_cbreak_mode(on_resume: Callable[[], object]) -> Iterator[RestoreTerminal]:
        yield nullcontext

    def poll_key(timeout_seconds: float) -> str:
        if not msvcrt.kbhit():
            time.sleep(timeout_seconds)
        key = msvcrt.getwch() if msvcrt.kbhit() else ""
        # An arrow or function key is a prefix character followed by a letter.
        return _NAVIGATION_KEYS.get(msvcrt.getwch(), "") if key in ("\0", "\xe0") else key

else:
    import select
    import signal
    import termios
    import tty

    _NAVIGATION_KEYS = {b"A": UP, b"B": DOWN, b"5": PAGE_UP, b"6": PAGE_DOWN}

    @contextmanager
    def enter_cbreak_mode(on_resume: Callable[[], object]) -> Iterator[RestoreTerminal]:
        """Put the terminal in cbreak mode. Call `on_resume` when resumed after Ctrl-Z."""

        def handle_resume(*_: object) -> None:
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            on_resume()

        @contextmanager
        def restore_terminal() -> Iterator[None]:
            signal.signal(signal.SIGCONT, previous_handler)
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, original_attributes)
            try:
                yield
            finally:
                signal.signal(signal.SIGCONT, handle_resume)
                tty.setcbreak(sys.stdin, termios.TCSANOW)

        original_attributes = termios.tcgetattr(sys.stdin)
        previous_handler = signal.signal(signal.SIGCONT, handle_resume)
        try:
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            yield restore_terminal
        finally:
            signal.signal(signal.SIGCONT, previous_handler)
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, original_attributes)

    def poll_key(timeout_seconds: float) -> str:
        """Return the next key, "" after `timeout_seconds`, or "q" if the terminal is closed."""
        if not select.select([sys.stdin], [], [], timeout_seconds)[0]:
            return ""
        key = os.read(sys.stdin.fileno(), 1).decode(errors="replace") or "q"
        # An arrow or function key is an escape sequence.
        if key == "\x1b" and select.select([sys.stdin], [], [], 0.01)[0]:
            return _NAVIGATION_KEYS.get(os.read(sys.stdin.fileno(), 16)[1:2], "")
        return key
