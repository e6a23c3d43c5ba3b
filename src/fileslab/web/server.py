"""The web server: routing and error handling."""

import json
import logging
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlunsplit

from werkzeug.exceptions import BadRequest, HTTPException, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.utils import redirect, send_file, send_from_directory
from werkzeug.wrappers import Request, Response

from fileslab.core.errors import CourseError
from fileslab.core.filesystem import MAX_SOURCE_BYTES
from fileslab.core.loopback import LoopbackServer, get_media_type
from fileslab.services.web_session import WebSession
from fileslab.web.actions import Actions, parse_view
from fileslab.web.auth import SECURITY_HEADERS, TokenAuth
from fileslab.web.pages import Site
from fileslab.web.views import render_template

_ROUTES = Map(
    [
        Rule("/", endpoint="resume", methods=["GET"]),
        Rule("/_/contents", endpoint="contents", methods=["GET"]),
        Rule("/_/scratch", endpoint="scratch", methods=["GET"]),
        Rule("/_/lesson/<path:name>", endpoint="lesson", methods=["GET"]),
        Rule("/_/static/<name>", endpoint="static", methods=["GET"]),
        Rule("/_/file/<name>/<int:number>", endpoint="file", methods=["GET"]),
        Rule("/_/export/<any(csv, parquet):name>", endpoint="export", methods=["GET"]),
        Rule("/_/do/<name>", endpoint="action", methods=["POST"]),
        Rule("/<path:name>", endpoint="open", methods=["GET"]),
    ],
    merge_slashes=False,
)


@contextmanager
def open_server(
    session: WebSession, port: int | None
) -> Iterator[tuple[LoopbackServer, TokenAuth]]:
    """Yield a server bound to `port`, and its authenticator.

    Without `port`, the previous port is tried first, so that open pages can reconnect.
    """
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    last_port = session.drafts.read_record("_place").get("port", 0)
    try:
        server = LoopbackServer(
            port or (last_port if last_port in range(1024, 65536) else 0), NotFound()
        )
    except CourseError as error:
        if port:
            raise CourseError(error.message, "Leave --port out, or choose another.") from None
        server = LoopbackServer(0, NotFound())
    with server:
        auth = TokenAuth(server.port)
        server.app = Request.application(_Application(session, auth, server.port).handle_request)
        yield server, auth


class _Application:
    def __init__(self, session: WebSession, auth: TokenAuth, port: int) -> None:
        self._session, self._auth = session, auth
        self._actions = Actions(session, port)

    def handle_request(self, request: Request) -> Response:
        request.max_content_length = 2 * MAX_SOURCE_BYTES
        try:
            response = self._auth.authenticate_request(request) or self._build_response(request)
        except HTTPException as error:
            response = Response(error.description, error.code, mimetype="text/plain")
        for name, value in (SECURITY_HEADERS | {"Cache-Control": "no-cache"}).items():
            response.headers.setdefault(name, value)
        return response

    def _build_response(self, request: Request) -> Response:
        """Return the response to an authenticated `request`."""
        try:
            response = self._dispatch_request(request)
        except (CourseError, OSError) as error:
            response = self._render_error(request, error)
        except NotFound as error:
            is_default = error.description == NotFound.description
            message = f"The course has no page {request.path}." if is_default else error.description
            response = Response(
                render_template("not_found", message=message), 404, mimetype="text/html"
            )
        self._auth.set_cookie(request, response)
        return response

    def _dispatch_request(self, request: Request) -> Response:
        endpoint, url_values = _ROUTES.bind_to_environ(request.environ).match()
        name, session = url_values.get("name", ""), self._session
        match endpoint:
            case "resume":
                path, _, fragment = (Site(session).find_last_url() or "/_/contents").partition("#")
                # The page reads the token from its URL.
                return redirect(urlunsplit(("", "", path, urlencode(request.args), fragment)))
            case "static":
                directory = Path(__file__).with_name("static")
                media_type = get_media_type(Path(name))
                return send_from_directory(directory, name, request.environ, mimetype=media_type)
            case "file":
                if not (download := session.runs.find_file(name, url_values["number"])):
                    raise NotFound("This file is no longer stored. Run its query again.")
                return send_file(
                    download[0],
                    request.environ,
                    "application/octet-stream",
                    True,
                    posixpath.basename(download[1]),
                )
            case "export":
                return self._export_result(request, name)
            case "action":
                return self._run_action(name, request)
            case "contents":
                return Site(session).render_contents()
            case "scratch":
                return Site(session).render_scratch(request.args.get("script", ""))
            case "lesson":
                return Site(session).render_lesson(name)
        return Site(session).serve_path(request, name)

    def _export_result(self, request: Request, format_name: str) -> Response:
        try:
            view = parse_view(self._session, request.args)
        except (KeyError, ValueError) as error:
            raise BadRequest(f"Invalid query string: {error!r}") from None
        file = self._session.export_result(view, f".{format_name}")
        return send_file(
            file, request.environ, "application/octet-stream", True, f"result.{format_name}"
        )

    def _run_action(self, name: str, request: Request) -> Response:
        if not (action := self._actions.routes.get(name)):
            raise NotFound
        if not isinstance(body := request.get_json(), dict):
            raise BadRequest
        try:
            return Response(json.dumps(action(body)), mimetype="application/json")
        except (KeyError, TypeError, ValueError) as error:
            raise BadRequest(f"Invalid request body: {error!r}") from None

    def _render_error(self, request: Request, error: Exception) -> Response:
        """Return the response for `error`. An error page reloads when the course changes."""
        if request.method == "POST":
            body = {"html": render_template("failure", error=error), "failed": True}
            return Response(json.dumps(body), mimetype="application/json")
        version = ""
        with suppress(CourseError, OSError):
            version = self._session.get_snapshot().version
        return Response(
            render_template("broken", error=error, version=version), 500, mimetype="text/html"
        )
