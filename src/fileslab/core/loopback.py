"""An HTTP server on 127.0.0.1, for the lessons' URLs and for the browser interface."""

import mimetypes
import os
import socketserver
from pathlib import Path
from typing import TYPE_CHECKING

from werkzeug.serving import ThreadedWSGIServer

from fileslab.core.errors import CourseError

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

# Unlike the module's functions, an instance has only Python's built-in table.
_MEDIA_TYPES = mimetypes.MimeTypes()


def get_media_type(file: Path) -> str:
    """Return the media type for the suffix of `file`, whatever the system's registry says."""
    return _MEDIA_TYPES.types_map[True].get(file.suffix.lower(), "application/octet-stream")


class LoopbackServer(ThreadedWSGIServer):
    # On Windows, this would let it share a port that is in use.
    allow_reuse_address = os.name != "nt"

    def __init__(self, port: int, application: WSGIApplication) -> None:
        """Serve `application` on `port`, or on any free port if `port` is 0."""
        super().__init__("127.0.0.1", port, application)

    def server_bind(self) -> None:
        """Bind without a reverse DNS lookup of 127.0.0.1, which takes over 30 s on some Macs."""
        try:
            socketserver.TCPServer.server_bind(self)
        except OSError as error:
            self.server_close()
            raise CourseError(f"port {self.port} can't be used: {error.strerror}") from None
