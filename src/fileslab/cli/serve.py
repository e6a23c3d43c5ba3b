"""The terminal front end of `web`."""

import threading
import webbrowser
from collections.abc import Callable
from importlib.util import find_spec

from fileslab.core.errors import CourseError, format_install_command
from fileslab.course.layout import Course

_REQUIRED_PACKAGES = ("jinja2", "nh3")


def serve_course(
    open_course: Callable[[], Course], port: int | None, *, open_browser: bool
) -> None:
    if not all(map(find_spec, _REQUIRED_PACKAGES)):
        command = format_install_command(_REQUIRED_PACKAGES)
        hint = f"In a clone, run ./check.sh learn. Or add its packages: {command}"
        raise CourseError("web needs the web extra, which is not installed", hint)
    from fileslab.services.web_session import WebSession

    with WebSession(open_course) as session:
        # Imported here, so that the workers load DuckDB concurrently.
        from fileslab.web.server import open_server

        with open_server(session, port) as (server, auth):
            print(f"The course is at {auth.get_url()}\nCtrl-C ends.", flush=True)
            if open_browser:
                url = auth.get_url(single_use=True)
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            server.serve_forever()
