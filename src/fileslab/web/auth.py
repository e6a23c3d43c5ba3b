"""Authenticate requests: only a browser on this machine that has the token is allowed."""

import re
import secrets

from werkzeug.exceptions import Forbidden
from werkzeug.utils import redirect
from werkzeug.wrappers import Request, Response

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?")
TOKEN_HEADER = "X-Fileslab-Token"


class TokenAuth:
    """Authenticates requests with two secrets.

    A browser sends a cookie to every port of a host, so the cookie allows only GET requests. Any
    other request needs the token, which a page keeps in the storage of its own origin.
    """

    def __init__(self, port: int) -> None:
        self._port = port
        self._token, self._cookie = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._single_use_tokens: list[str] = []

    def get_url(self, *, single_use: bool = False) -> str:
        """Return the URL to open. With `single_use`, its token is valid for one request.

        A single-use URL is for a browser's command line, which other users can see.
        """
        token = self._token
        if single_use:
            self._single_use_tokens.append(token := secrets.token_urlsafe(24))
        return f"http://127.0.0.1:{self._port}/?token={token}"

    def authenticate_request(self, request: Request) -> Response | None:
        """Raise Forbidden unless `request` is allowed. Return a redirect for a single-use token."""
        host = request.headers.get("Host", "")
        # The port is not checked, since a tunnel or a container may have remapped it.
        if not _LOOPBACK_HOST.fullmatch(host):
            raise Forbidden("The Host header must be 127.0.0.1, localhost or [::1].")
        if request.headers.get("Origin") not in (None, f"http://{host}"):
            raise Forbidden("This server rejects cross-origin requests.")
        token = request.headers.get(TOKEN_HEADER) or request.args.get("token", "")
        if _matches_secret(token, self._token):
            return None
        if request.method == "GET":
            for single_use_token in self._single_use_tokens:
                if _matches_secret(token, single_use_token):
                    self._single_use_tokens.remove(single_use_token)
                    return redirect(f"/?token={self._token}")
            if _matches_secret(request.cookies.get(_get_cookie_name(request), ""), self._cookie):
                return None
        raise Forbidden("Open the URL that fileslab web has printed, with its token.")

    def set_cookie(self, request: Request, response: Response) -> None:
        """Add the cookie to `response` if the URL of `request` has the token."""
        if _matches_secret(request.args.get("token", ""), self._token):
            name = _get_cookie_name(request)
            response.set_cookie(name, self._cookie, httponly=True, samesite="Lax")


def _get_cookie_name(request: Request) -> str:
    """Return a name for the port in the Host header, so that two servers' cookies differ."""
    return f"fileslab-{request.headers['Host'].rpartition(':')[2]}"


def _matches_secret(candidate: str, secret: str) -> bool:
    return secrets.compare_digest(candidate.encode(), secret.encode())
