"""The loopback HTTP server for `http://files.test/`. It serves only the files in one directory."""

import html
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from werkzeug.exceptions import Forbidden, HTTPException, MethodNotAllowed, NotFound
from werkzeug.utils import send_file
from werkzeug.wrappers import Request, Response

from fileslab.core.loopback import LoopbackServer, get_media_type
from fileslab.core.models import OUTPUT_DIRECTORY, REQUEST_LOG_PATH

_HEADER_ECHO_PREFIX = "/_header/"


@contextmanager
def serve_directory(directory: Path) -> Iterator[int]:
    """Serve `directory` on a free port of 127.0.0.1, and yield that port."""
    logging.getLogger("werkzeug").disabled = True
    application = _FileApplication(directory.resolve())
    server = LoopbackServer(0, Request.application(application.handle_request))
    thread = threading.Thread(target=server.serve_forever, args=[0.005], daemon=True)
    thread.start()
    try:
        yield server.port
    finally:
        server.shutdown()
        thread.join()


class _FileApplication:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.log: list[dict[str, object]] = []

    def handle_request(self, request: Request) -> Response:
        if request.path == REQUEST_LOG_PATH:
            return _build_text_response(request, json.dumps(self.log), "application/json")
        try:
            response = self._dispatch(request)
        except HTTPException as error:
            response = Response(status=error.code)
        sent_bytes = 0 if request.method == "HEAD" else response.content_length or 0
        entry = {"request": len(self.log) + 1, "method": request.method, "path": request.path}
        self.log.append(entry | {"status": response.status_code, "bytes": sent_bytes})
        return response

    def _dispatch(self, request: Request) -> Response:
        if request.path.startswith(_HEADER_ECHO_PREFIX):
            value = request.headers.get(request.path.removeprefix(_HEADER_ECHO_PREFIX), "")
            return _build_text_response(request, f"{value}\n", "text/plain")
        if request.method not in ("GET", "HEAD", "POST"):
            raise MethodNotAllowed
        if "\0" in request.path:
            raise NotFound
        file = (self.directory / request.path.lstrip("/")).resolve()
        if not file.is_relative_to(self.directory):
            raise NotFound
        if request.method == "POST":
            return self._append_body(request, file)
        if file.is_dir():
            return _build_text_response(request, _render_index(file, request.path), "text/html")
        if not file.is_file():
            raise NotFound
        # Closed before the response is sent: Windows can't replace a file that is still open.
        with send_file(file, request.environ, get_media_type(file), etag=False) as file_response:
            body = [] if request.method == "HEAD" else list(file_response.iter_encoded())
        return Response(body, file_response.status, file_response.headers)

    def _append_body(self, request: Request, file: Path) -> Response:
        """Append the body of `request` to `file`, which must be in out/."""
        if self.directory / OUTPUT_DIRECTORY not in file.parents or file.is_dir():
            raise Forbidden
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write(request.get_data())
        return Response(status=200)


def _build_text_response(request: Request, text: str, mimetype: str) -> Response:
    response = Response(text, mimetype=mimetype)
    size = response.content_length
    return response.make_conditional(request, accept_ranges=True, complete_length=size)


def _render_index(directory: Path, path: str) -> str:
    names = sorted(
        f"{entry.name}/" if entry.is_dir() else entry.name for entry in directory.iterdir()
    )
    links = [
        f'<a href="{quote(name, "/=")}">{html.escape(name)}</a>' for name in names if name[0] != "."
    ]
    return "\n".join([f"<!doctype html><title>Index of {html.escape(path)}</title>", *links, ""])
