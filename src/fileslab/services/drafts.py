"""Store a learner's drafts and submit them as answers, without losing a concurrent save.

Every save names its base version. If another tab or editor has saved since that version, the most
recently edited text wins, and the other text is written to a backup file.
"""

import hashlib
import json
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from fileslab.core import filesystem
from fileslab.core.errors import CourseError
from fileslab.core.models import ANSWERS_DIRECTORY
from fileslab.course.exercises import Exercise
from fileslab.course.loading import has_code

_DRAFTS_DIRECTORY = f"{ANSWERS_DIRECTORY}/.drafts"


class DraftState(NamedTuple):
    """The stored state of one editor. The browser receives these field names as JSON keys."""

    text: str | None
    """The text of the draft, or else of the answer file, or None if neither exists."""
    version: str
    """The hashes of the draft and of the answer file, joined by a hyphen."""
    is_draft: bool
    answer: str | None
    """The text of the answer file, if there is one."""
    newer_answer: str | None = None
    """The text of the answer file, if it has changed since the draft was created."""
    submitted: str | None = None
    """The last submitted text, if another editor has since replaced it."""
    kept_as: str = ""
    """The backup path of the version that lost a conflict during this save."""
    is_superseded: bool = False
    """Whether this save lost the conflict, so that `text` is not the text that it sent."""


class DraftStore:
    """The drafts by editor key. An exercise's editor has its id as key, and an `answer_path`."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.RLock()

    def read_state(self, key: str, answer_path: str = "") -> DraftState:
        """Return the state of the editor `key`, whose answer file, if any, is `answer_path`."""
        with self._lock:
            draft, answer = self._load_json(key), self._read_bytes(answer_path)
        text = (
            None if answer is None else filesystem.normalize_text(answer.decode(errors="replace"))
        )
        draft_hash = _hash_content(draft.get("text", "").encode() if draft else None)
        version = f"{draft_hash}-{_hash_content(answer)}"
        last_submitted = self.read_record(f"{key}.submitted").get("text") if answer_path else None
        submitted = None if last_submitted == text else last_submitted
        if not draft:
            return DraftState(text, version, False, text, None, submitted)
        is_newer = draft.get("answer") != _hash_content(answer) and bool(text and text.strip())
        return DraftState(
            str(draft.get("text", "")), version, True, text, text if is_newer else None, submitted
        )

    def save_draft(
        self, key: str, answer_path: str, text: str | None, version: str, age_seconds: float = 0
    ) -> DraftState:
        """Save `text`, typed `age_seconds` ago, as the draft of `key`. None deletes the draft."""
        edited_at = time.time() - age_seconds
        with self._lock:
            state = self.read_state(key, answer_path)
            if (
                state.text != text
                and self._get_conflict_time(key, answer_path, version) > edited_at
            ):
                backup_path = self._write_backup(key, answer_path, text.encode()) if text else ""
                return state._replace(kept_as=backup_path, is_superseded=True)
            base_hash, backup_path = self._resolve_draft_conflict(key, answer_path, text, version)
            if text is None:
                (self._root / _DRAFTS_DIRECTORY / f"{key}.json").unlink(missing_ok=True)
            else:
                self.write_record(key, {"text": text, "answer": base_hash, "edited_at": edited_at})
            return self.read_state(key, answer_path)._replace(kept_as=backup_path)

    def submit_answer(self, exercise: Exercise, text: str, version: str) -> DraftState:
        """Write `text` to the answer file of `exercise`, and delete its draft."""
        key, answer_path = exercise.id, exercise.answer_path
        with self._lock:
            if not has_code(answer_path, text):
                raise CourseError("there is nothing to submit", "Write your answer first.")
            base_hash, backups = self._resolve_draft_conflict(key, answer_path, text, version)
            old_answer = self._read_bytes(answer_path)
            if old_answer and _needs_backup(
                exercise, old_answer, text, is_base=_hash_content(old_answer) == base_hash
            ):
                answer_backup = self._write_backup(key, answer_path, old_answer)
                backups = f"{backups} and {answer_backup}" if backups else answer_backup
            filesystem.write_if_unchanged(self._root, answer_path, old_answer, text.encode())
            self.write_record(f"{key}.submitted", {"text": text})
            (self._root / _DRAFTS_DIRECTORY / f"{key}.json").unlink(missing_ok=True)
            return self.read_state(key, answer_path)._replace(kept_as=backups)

    def write_record(self, name: str, values: dict[str, Any]) -> None:
        """Atomically write `values` as the JSON record `name`."""
        with (
            self._lock,
            filesystem.replace_atomically(self._root / _DRAFTS_DIRECTORY / f"{name}.json") as file,
        ):
            file.write_text(json.dumps(values), encoding="utf-8")

    def read_record(self, name: str) -> dict[str, Any]:
        """Return the JSON record `name`, or an empty dict if it is missing or corrupt."""
        with self._lock:
            return self._load_json(name)

    def _get_conflict_time(self, key: str, answer_path: str, version: str) -> float:
        """Return the time of the last edit that `version` does not include, or else 0."""
        draft_hash, _, answer_hash = version.partition("-")
        draft, answer, edit_times = self._load_json(key), self._read_bytes(answer_path), [0.0]
        if draft and _hash_content(draft.get("text", "").encode()) != draft_hash:
            saved_at = (self._root / _DRAFTS_DIRECTORY / f"{key}.json").stat().st_mtime
            edit_times.append(draft.get("edited_at", saved_at))
        if answer and _hash_content(answer) != answer_hash:
            edit_times.append((self._root / answer_path).stat().st_mtime)
        return max(edit_times)

    def _resolve_draft_conflict(
        self, key: str, answer_path: str, text: str | None, version: str
    ) -> tuple[str, str]:
        """Back up the stored draft of `key` if `version` does not include it and `text` differs.

        Return the hash of the answer that `text` is based on, and the backup path or "".
        """
        state, draft = self.read_state(key), self._load_json(key)
        draft_hash, _, answer_hash = version.partition("-")
        if not state.is_draft:
            return answer_hash, ""
        if state.version.partition("-")[0] == draft_hash or state.text == text:
            return str(draft.get("answer")), ""
        return answer_hash, self._write_backup(key, answer_path, (state.text or "").encode())

    def _write_backup(self, key: str, answer_path: str, data: bytes) -> str:
        """Write `data` to the first backup path that is free or already holds it, and return it."""
        suffix = Path(answer_path).suffix or ".sql"
        counters = (f"-{number}" if number > 1 else "" for number in count(1))
        paths = (f"{ANSWERS_DIRECTORY}/{key}.other{counter}{suffix}" for counter in counters)
        backup_path = next(path for path in paths if self._read_bytes(path) in (None, data))
        filesystem.write_if_unchanged(self._root, backup_path, None, data)
        return backup_path

    def _load_json(self, name: str) -> dict[str, Any]:
        with suppress(ValueError, TypeError):
            return dict(json.loads(self._read_bytes(f"{_DRAFTS_DIRECTORY}/{name}.json") or b"{}"))
        return {}

    def _read_bytes(self, path: str) -> bytes | None:
        return filesystem.read_if_present(self._root / path) if path else None


def _needs_backup(exercise: Exercise, old_answer: bytes, new_text: str, *, is_base: bool) -> bool:
    """Return whether replacing the file content `old_answer` with `new_text` could lose work.

    `is_base` means that `new_text` was edited from `old_answer`. Code may then be replaced, but not
    a file that has only comments, or bytes that the editor could not decode.
    """
    old_text = filesystem.normalize_text(old_answer.decode(errors="replace")).strip()
    if "\ufffd" in old_text:
        return True
    if old_text in new_text or old_text == exercise.answer_template.strip():
        return False
    return not (is_base and has_code(exercise.answer_path, old_text))


def _hash_content(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]
