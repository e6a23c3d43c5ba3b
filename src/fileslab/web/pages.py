"""The handlers of GET requests: lessons, the contents, the scratch page, sources and images."""

import re
from collections import Counter
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from markupsafe import Markup
from werkzeug.exceptions import NotFound
from werkzeug.utils import redirect, send_file
from werkzeug.wrappers import Request, Response

from fileslab.core.filesystem import read_text
from fileslab.core.loopback import get_media_type
from fileslab.core.models import is_python
from fileslab.course.exercises import Exercise
from fileslab.services import page_model
from fileslab.services.page_model import Example, Part
from fileslab.services.previews import Preview
from fileslab.services.site_index import Chapter, SiteIndex
from fileslab.services.web_session import WebSession
from fileslab.web.render import render_sanitized_page
from fileslab.web.views import render_template


class Site:
    """Renders one request's response from a single snapshot of the course."""

    def __init__(self, session: WebSession) -> None:
        self._session, self._snapshot = session, session.get_snapshot()
        self._course_index, self._key_counts = self._snapshot.course_index, Counter[str]()
        self._course = self._course_index.course
        self._site_index = SiteIndex(self._snapshot)
        self._pages, self._chapters = self._site_index.pages, self._site_index.chapters
        self._last_example: Example | None = None

    def serve_path(self, request: Request, path: str) -> Response:
        """Return the image, page or redacted source at `path`. Raise NotFound for other paths."""
        path = self._site_index.resolve_index_page(path)
        if self._site_index.is_image(path):
            response = send_file(
                file := self._course.root / path, request.environ, get_media_type(file)
            )
            # An SVG file that is opened directly could run a script.
            response.headers["Content-Security-Policy"] = (
                "sandbox; default-src 'none'; style-src 'unsafe-inline'"
            )
            return response
        if request.path != f"/{path}":
            return redirect(urlunsplit(("", "", quote(f"/{path}"), urlencode(request.args), "")))
        if path in self._pages:
            return self._render_page(path)
        if self._site_index.is_linked_document(path):
            return self._render_page(path)
        if (lines := page_model.read_redacted_source(self._course_index, path)) is not None:
            language = "python" if is_python(path) else "sql"
            return self._render_layout("source", path, path=path, lines=lines, language=language)
        raise NotFound

    def find_last_url(self) -> str | None:
        """Return the URL at which the learner left off, if its page still exists."""
        url = str(self._session.drafts.read_record("_place").get("address", ""))
        known_paths = {*(quote(f"/{page}") for page in self._pages), *self._chapters_by_url}
        return url if url.partition("#")[0] in known_paths else None

    def render_contents(self) -> Response:
        site_index, last_url = self._site_index, self.find_last_url()
        other_pages = [
            page for page in self._pages if quote(f"/{page}") not in self._chapters_by_url
        ]
        readme_pages = [
            page for page in other_pages if self._course.get_lesson_id(page).lower() == "readme"
        ][:1]
        return self._render_layout(
            "contents",
            site_index.get_title(readme_pages[0]) if readme_pages else "Contents",
            readme_pages=readme_pages,
            other_pages=[page for page in other_pages if page not in readme_pages],
            site_index=site_index,
            last_url=last_url,
            last_chapter=self._chapters_by_url.get((last_url or "").partition("#")[0]),
        )

    def render_scratch(self, script: str) -> Response:
        """Return the scratch page for `script`, or else for the script that was last chosen."""
        drafts = self._session.drafts
        scripts = [path for path in self._course_index.scripts if not is_python(path)]
        if script in scripts:
            drafts.write_record("_scratch", {"script": script})
        script = str(drafts.read_record("_scratch").get("script"))
        script = script if script in scripts else next(iter(scripts), "")
        return self._render_layout(
            "scratch",
            "Scratch",
            scripts=scripts,
            script=script,
            draft_state=drafts.read_state("scratch"),
        )

    def render_lesson(self, name: str) -> Response:
        """Return a page of the scripts and comments of lesson `name`, which has no Markdown."""
        fragments = list[str]()
        if not (chapter := self._chapters_by_url.get(quote(f"/_/lesson/{name}"))):
            raise NotFound
        for statement, parts in self._site_index.iter_lesson_statements(name):
            comment = re.sub(r"(?m)^\s*(?:--+|#+|/\*+)|\*+/$|[=*-]{4,}", "", statement.comment)
            fragments += [] if statement.exercise else [Markup("<p>{}</p>").format(comment)]
            fragments += map(self._render_part, parts)
        body = Markup("<h1>{}</h1>").format(chapter.title) + Markup("".join(fragments))
        return self._render_layout(
            "page",
            chapter.title,
            chapter,
            body=body,
            diagnostics=(),
            extra_exercises=(),
            is_lesson=True,
        )

    def _render_page(self, path: str) -> Response:
        """Return the preview of `path`. Until that is computed, return its file."""
        is_lesson, chapter = path in self._pages, self._chapters_by_url.get(quote(f"/{path}"))
        preview = self._session.previewer.find_preview(self._snapshot, path)
        text, diagnostics = preview or Preview(read_text(self._course.root, path))
        regions = page_model.find_regions(self._course_index, path, text)
        page = render_sanitized_page(
            text, path, regions, self._render_part, self._site_index.is_served
        )
        shown_ids = {
            part.id for region in regions for part in region.parts if isinstance(part, Exercise)
        }
        extra_exercises = [
            Markup(self._render_part(exercise))
            for exercise in (chapter.exercises if chapter else ())
            if exercise.id not in shown_ids
        ]
        return self._render_layout(
            "page",
            page.title or path,
            chapter,
            body=page.html,
            sections=page.sections,
            diagnostics=diagnostics,
            extra_exercises=extra_exercises,
            is_lesson=is_lesson,
            page_path=path if is_lesson else "",
            is_preview_pending=is_lesson and not preview,
        )

    def _render_part(self, part: Part) -> str:
        drafts, key, draft_state, is_new_database = self._session.drafts, "", None, False
        if isinstance(part, Exercise):
            draft_state = drafts.read_state(part.id, part.answer_path)
        elif isinstance(part, Example):
            # A page may have the same query twice, such as before and after a change.
            self._key_counts[part.key] += 1
            draft_state = drafts.read_state(key := f"{part.key}-{self._key_counts[part.key]}")
            previous, self._last_example = self._last_example or part, part
            is_new_database = previous.database_key != part.database_key
        return render_template(
            "part",
            part=part,
            key=key,
            draft_state=draft_state,
            states=self._states,
            is_new_database=is_new_database,
        )

    def _render_layout(
        self, template: str, title: str, chapter: Chapter | None = None, **context: Any
    ) -> Response:
        """Return `template` rendered with `context`, plus the variables that frame.html needs."""
        later_chapters = self._chapters[self._chapters.index(chapter) + 1 :] if chapter else []
        html = render_template(
            template,
            title=title,
            chapters=self._chapters,
            current_chapter=chapter,
            next_chapter=next(iter(later_chapters), None),
            states=self._states,
            load_errors=self._course_index.exercise_errors,
            version=self._snapshot.version,
            **{"sections": (), "page_path": "", "is_preview_pending": False, **context},
        )
        return Response(html, mimetype="text/html")

    @cached_property
    def _states(self) -> dict[str, str]:
        return self._session.get_states()

    @cached_property
    def _chapters_by_url(self) -> dict[str, Chapter]:
        return {chapter.url: chapter for chapter in self._chapters}
