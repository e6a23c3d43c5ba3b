"""The handlers of POST requests. Each takes the request's JSON body and returns the response's."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from fileslab.core.errors import CourseError
from fileslab.core.filesystem import read_text
from fileslab.core.models import ExecutionError
from fileslab.course.exercises import Exercise
from fileslab.query.requests import MAX_CELL_LENGTH, SAMPLE_ROWS, ResultView, ScriptPosition
from fileslab.services.editor_tasks import EditorRequest
from fileslab.services.previews import Preview
from fileslab.services.web_session import EDITOR_PATH, WebSession
from fileslab.web.value_trees import parse_tree
from fileslab.web.views import locate_span, render_template

type Json = dict[str, Any]
_MAX_SHOWN_OUTPUTS = 50


class Actions:
    """The handlers. A request body identifies its editor by `key`, and may name an `exercise`."""

    def __init__(self, session: WebSession, port: int) -> None:
        self._session, self._drafts, self._port = session, session.drafts, port
        self.routes: dict[str, Callable[[Json], Json]] = {
            "bookmark": self.save_last_url,
            "catalog": self.read_catalog,
            "cell": self.render_cell,
            "changes": self.poll_changes,
            "describe": self.describe_file,
            "expected": self.render_expected_result,
            "grade": self.grade_answer,
            "hint": self.render_hints,
            "preview": self.compute_preview,
            "ready": self.warm_up,
            "rules": self.render_constraints,
            "run": self.run_code,
            "sample": self.run_sample,
            "save": self.save_draft,
            "solution": self.render_solution,
            "sources": self.render_sources,
            "stop": self.cancel_tasks,
            "submit": self.submit_answer,
            "view": self.render_view,
        }
        """The handler for each last segment of a URL."""

    def warm_up(self, body: Json) -> Json:
        self._session.warm_up(self._get_position(body), self._find_exercise(body))
        return {}

    def run_code(self, body: Json) -> Json:
        text = str(body["text"])
        result, run_id = self._session.run_code(
            _parse_request(body), self._get_position(body), text
        )
        error = result.outputs[-1] if result.outputs else None
        span = error.span if isinstance(error, ExecutionError) else None
        html = render_template(
            "results",
            result=result,
            outputs=result.outputs[-_MAX_SHOWN_OUTPUTS:],
            run_id=run_id,
            is_edited=bool(body.get("is_edited")),
        )
        is_in_editor = span and span.location.path == EDITOR_PATH
        return {
            "html": html,
            "location": locate_span(span, text) if span and is_in_editor else None,
        }

    def run_sample(self, body: Json) -> Json:
        position = self._get_position(body)
        result, run_id = self._session.run_sample(position, str(body["text"]), SAMPLE_ROWS)
        context = {"result": result, "outputs": result.outputs, "run_id": run_id}
        return {"html": render_template("results", **context, is_edited=False)}

    def render_view(self, body: Json) -> Json:
        page = self._session.read_page(parse_view(self._session, body))
        return {"html": render_template("view", page=page)}

    def render_cell(self, body: Json) -> Json:
        view = parse_view(self._session, body)
        row_index = range(view.result.row_count).index(int(body["row"]))
        column_index = range(len(view.result.columns)).index(int(body["column"]))
        text, json_text = self._session.read_cell(view, row_index, column_index)
        tree = parse_tree(str(json_text)) if json_text else None
        is_cut = len(str(text)) >= MAX_CELL_LENGTH
        return {"html": render_template("cell", text=text, tree=tree, is_cut=is_cut)}

    def read_catalog(self, body: Json) -> Json:
        return self._session.read_catalog(self._get_position(body))._asdict()

    def describe_file(self, body: Json) -> Json:
        return {"columns": self._session.describe_file(self._get_position(body), str(body["path"]))}

    def cancel_tasks(self, body: Json) -> Json:
        self._session.cancel_tasks(_parse_request(body))
        return {}

    def save_draft(self, body: Json) -> Json:
        text = None if body["text"] is None else str(body["text"])
        exercise, key = self._find_exercise(body), _validate_key(body["key"])
        answer_path = exercise.answer_path if exercise else ""
        version, age_seconds = str(body["version"]), max(float(body.get("age", 0)), 0)
        return self._drafts.save_draft(key, answer_path, text, version, age_seconds)._asdict()

    def submit_answer(self, body: Json) -> Json:
        exercise, text = self._get_exercise(body), str(body["text"])
        return self._session.submit_answer(exercise, text, str(body["version"]))._asdict()

    def grade_answer(self, body: Json) -> Json:
        exercise, is_preliminary = self._get_exercise(body), not body.get("with_details")
        grade = self._session.grade_answer(
            _parse_request(body), exercise, is_preliminary=is_preliminary
        )
        text = str(body.get("text", ""))
        location: tuple[int, ...] | None = None
        if fault := grade.fault_location:
            start = locate_span(fault.span, text)
            location = start and (*start, fault.span.end - fault.span.start)
        elif grade.failure and not grade.counterexample:
            span = grade.failure.span
            if span and span.location.path == exercise.answer_path:
                location = locate_span(span, text)
        html = render_template("grade", grade=grade, exercise=exercise)
        return {"html": html, "location": location, "has_more": grade.is_preliminary}

    def render_sources(self, body: Json) -> Json:
        sources = self._session.list_sources(self._get_position(body))
        return {"html": render_template("sources", sources=sources)}

    def render_constraints(self, body: Json) -> Json:
        spec = self._session.get_exercise_spec(self._get_exercise(body))
        return {"html": render_template("rules", spec=spec)}

    def render_expected_result(self, body: Json) -> Json:
        spec = self._session.get_exercise_spec(exercise := self._get_exercise(body))
        return {"html": render_template("expected", spec=spec, exercise=exercise)}

    def render_hints(self, body: Json) -> Json:
        hints = self._get_exercise(body).solution.hints
        return {
            "html": render_template("hints", hints=hints[: int(body["count"])], total=len(hints))
        }

    def render_solution(self, body: Json) -> Json:
        return {"html": render_template("solution", solution=self._get_exercise(body).solution)}

    def save_last_url(self, body: Json) -> Json:
        """Store the learner's current URL and the server's port, for the next start."""
        self._drafts.write_record("_place", {"address": str(body["address"]), "port": self._port})
        return {}

    def compute_preview(self, body: Json) -> Json:
        """Wait for the preview of a page, and return whether it differs from the page's file."""
        snapshot, path = self._session.get_snapshot(), str(body["page"])
        if path not in snapshot.course_index.pages:
            return {"differs": False}
        if not (preview := self._session.previewer.compute_preview(snapshot, path)):
            return {"is_cancelled": True}
        return {"differs": preview != Preview(read_text(snapshot.course_index.course.root, path))}

    def poll_changes(self, body: Json) -> Json:
        """Return all the state that another tab, another editor or an author may have changed."""
        snapshot, states, saved = self._session.get_snapshot(), self._session.get_states(), {}
        for key in map(_validate_key, body["keys"]):
            exercise = snapshot.course_index.exercises_by_id.get(key)
            saved[key] = self._drafts.read_state(
                key, exercise.answer_path if exercise else ""
            )._asdict()
            if exercise and key in states:
                saved[key]["solved_answer"] = self._session.find_solved_answer(
                    exercise, states[key]
                )
        return {"version": snapshot.version, "states": states, "saved": saved}

    def _get_exercise(self, body: Json) -> Exercise:
        return self._session.create_learner_session().select_exercise(str(body["exercise"]))

    def _find_exercise(self, body: Json) -> Exercise | None:
        return self._get_exercise(body) if body.get("exercise") else None

    def _get_position(self, body: Json) -> ScriptPosition:
        if exercise := self._find_exercise(body):
            script = self._session.resolve_position(exercise.setup.path, 0).script
            return ScriptPosition(script, script.statements.index(exercise.solution))
        return self._session.resolve_position(str(body["script"]), max(int(body["position"]), 0))


def parse_view(session: WebSession, values: Mapping[str, Any]) -> ResultView:
    """Return the view of a stored result that the request's `values` describe."""
    result, sort = session.runs.get_result(str(values["result"])), str(values.get("sort", ""))
    if (mode := values.get("mode", "table")) not in ("table", "bars", "lines"):
        raise ValueError(f"unknown mode {mode!r}")
    return ResultView(
        result,
        max(min(int(values.get("offset", 0)), result.row_count - 1), 0),
        range(len(result.columns)).index(int(sort.removeprefix("-"))) if sort else None,
        sort.startswith("-"),
        mode if result.series_indexes else "table",
    )


def _parse_request(body: Json) -> EditorRequest:
    return EditorRequest(_validate_key(body["key"]), float(body["sequence"]))


def _validate_key(value: object) -> str:
    """Return the editor key `value`. Raise CourseError unless it is safe as a filename."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", key := str(value), re.ASCII):
        raise CourseError(f"invalid editor key {key!r}")
    return key
