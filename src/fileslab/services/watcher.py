"""Watch a course's directories for file changes."""

import os
import queue
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from fileslab.core import filesystem

# An editor's save emits several events, which are treated as one until a gap of this length.
_DEBOUNCE_SECONDS = 0.012
_CHANGE_EVENT_TYPES = ("created", "modified", "moved", "deleted")


class FileWatcher(FileSystemEventHandler):
    """Queues the changed paths, so that a change during a check is not lost."""

    def __init__(self, root: Path) -> None:
        self._root, self._changed_paths = root, queue.SimpleQueue[str]()
        self._observer = Observer()
        self._watches: dict[str, ObservedWatch] = {}
        self._requested_directories: set[str] = set()
        self._signatures = {name: self._read_signature(name) for name in os.listdir(root)}

    def __enter__(self) -> Self:
        self._observer.schedule(self, str(self._root))
        self._observer.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._observer.stop()

    def add_directories(self, directories: Iterable[str]) -> None:
        """Watch `directories` recursively, once they exist.

        The root is not watched recursively, since .venv is large.
        """
        self._requested_directories.update(directories)
        for name in self._find_new_directories():
            directory = self._root / name
            self._signatures |= filesystem.scan_directory(directory, f"{name}/")
            self._watches[name] = self._observer.schedule(self, str(directory), recursive=True)

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.event_type not in _CHANGE_EVENT_TYPES:
            return
        for event_path in filter(None, (event.src_path, event.dest_path)):
            path = Path(os.path.relpath(os.fsdecode(event_path), self._root)).as_posix()
            previous = self._signatures.get(path)
            self._signatures[path] = current = self._read_signature(path)
            # Windows reports a file as modified when it has only been read.
            if event.event_type != "modified" or not (event.is_directory or previous == current):
                self._changed_paths.put(path)

    def wait_for_changes(self) -> set[str]:
        """Return the paths that changed since the last call, blocking until there is one."""
        paths: set[str] = set()
        while True:
            try:
                # On Windows, Ctrl-C can't interrupt a wait that has no timeout.
                paths.add(self._changed_paths.get(timeout=_DEBOUNCE_SECONDS if paths else 0.2))
            except queue.Empty:
                # On macOS, a non-recursive watch does not report created or deleted directories.
                paths |= self._find_new_directories()
                paths |= {name for name in self._watches if not (self._root / name).is_dir()}
                if paths:
                    break
        for name in paths & set(self._watches):
            # The directory itself was removed or replaced, which invalidates its watch.
            self._observer.unschedule(self._watches.pop(name))
        return paths

    def _find_new_directories(self) -> set[str]:
        """Return the requested directories that exist but are not watched yet."""
        return {
            name
            for name in self._requested_directories - self._watches.keys()
            if (self._root / name).is_dir()
        }

    def _read_signature(self, path: str) -> filesystem.FileSignature | None:
        with suppress(OSError):
            return filesystem.get_signature(self._root / path)
        return None
