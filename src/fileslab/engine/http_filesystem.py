"""An fsspec filesystem for `http://files.test/`. Like httpfs, it sends only HEAD and ranged GET."""

import io
from datetime import datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPConnection, HTTPMessage
from typing import Any
from urllib.parse import quote

from fsspec import AbstractFileSystem

from fileslab.core.models import SERVER_URL


class HttpFileSystem(AbstractFileSystem):  # type: ignore[misc]
    protocol = "http"
    cachable = False

    def __init__(self, port: int) -> None:
        super().__init__()
        self.port = port
        self.request_count = 0
        self.last_error = ""
        """The last error message, worded as in httpfs. DuckDB reports it only in a traceback."""
        self._cached_head: tuple[str, HTTPMessage] | None = None

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path

    def send_request(self, method: str, url: str, **headers: str) -> tuple[HTTPMessage, bytes]:
        if not url.startswith(SERVER_URL):
            raise self._record_error(f"IO Error: only {SERVER_URL} is served, not {url}")
        self.request_count += 1
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            path = quote(url[len(SERVER_URL) - 1 :], safe="/?=&%")
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            if response.status >= 300:
                status = f"HTTP {response.status} {HTTPStatus(response.status).phrase}"
                raise self._record_error(f"HTTP Error: HTTP GET error on '{url}' ({status})")
            return response.headers, response.read()
        finally:
            connection.close()

    def _record_error(self, message: str) -> OSError:
        self.last_error = message
        return OSError(message)

    def glob(self, path: str, **options: Any) -> list[str]:
        """Return `[path]` without checking that it exists, since HTTP has no directory listings."""
        self._cached_head = None
        if "*" in path:
            message = "Globs (`*`) for generic HTTP file is are not supported."
            raise self._record_error(f"Invalid Input Error: {message}")
        return [path]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {
            "name": path,
            "type": "file",
            "size": int(self._get_headers(path)["Content-Length"]),
        }

    def exists(self, path: str, **options: Any) -> bool:
        self._cached_head = None
        return bool(super().exists(path))

    def modified(self, path: str) -> datetime:
        headers = self._get_headers(path)
        return parsedate_to_datetime(headers["Last-Modified"] or headers["Date"])

    def _get_headers(self, url: str) -> HTTPMessage:
        """Return the headers of `url`. One cached HEAD serves all metadata lookups on a file."""
        if not self._cached_head or self._cached_head[0] != url:
            self._cached_head = url, self.send_request("HEAD", url)[0]
        return self._cached_head[1]

    def open(self, path: str, mode: str = "rb", **options: Any) -> io.RawIOBase:
        if "r" not in mode or "+" in mode:
            raise self._record_error("Not implemented Error: Writing to HTTP files not implemented")
        return _RemoteFile(self, path, self.size(path))


class _RemoteFile(io.RawIOBase):
    def __init__(self, filesystem: HttpFileSystem, url: str, size: int) -> None:
        self.filesystem, self.url, self.size, self.position = filesystem, url, size, 0

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self.size, self.position + size)
        if end <= self.position:
            return b""
        _, data = self.filesystem.send_request(
            "GET", self.url, Range=f"bytes={self.position}-{end - 1}"
        )
        self.position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position
