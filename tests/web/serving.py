"""A test server for `fileslab web`, and a small fixture course."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from conftest import COMMAND, build_environment

SCRIPT = """\
--| needs: server
CREATE TABLE sales AS FROM 'data/sales.csv';

--| name: per-item
SELECT item, sum(cents) AS cents FROM sales GROUP BY item ORDER BY item;

CREATE TABLE later AS SELECT 1 AS n;

--| name: remote
SELECT count(*) AS sales FROM 'http://files.test/data/sales.csv';

--| exercise: 1.1
--| title: Large sales
--| task: Return the `item` of each sale of at least 300 cents.
--| hint: A first nudge.
--| hint: A second nudge.
SELECT item FROM sales AS the_secret WHERE cents >= 300;
"""
PAGE = """\
# 01 Sales

![A square](square.svg) [Notes](../docs/notes.md), [a golden](../sql/expected/01-sales.txt).

<!-- fileslab: source 01-sales#per-item -->
<!-- /fileslab -->

<!-- fileslab: output 01-sales#per-item -->
<!-- /fileslab -->

## Over HTTP

<!-- fileslab: source 01-sales#remote -->
<!-- /fileslab -->

## Practice

<!-- fileslab: exercise 1.1 -->
<!-- /fileslab -->
"""
SQUARE_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="9"/></svg>'


def write_sales_course(course):
    course.write("data/sales.csv", "item,cents\ntea,350\nscone,280\ntea,350\njam,410\n")
    course.write("sql/01-sales.sql", SCRIPT)
    course.write(
        "sql/02-more.sql", "-- A lesson without a page.\n--| name: two\nSELECT 2 AS two;\n"
    )
    course.write("lessons/01-sales.md", PAGE)
    course.write("lessons/square.svg", SQUARE_SVG)
    course.write("docs/notes.md", "# Notes\n")
    course("update")
    return course


@dataclass
class Server:
    address: str
    port: int
    token: str

    def build_url(self, path):
        return f"http://127.0.0.1:{self.port}{path}"

    def send(self, path, body=None, **headers):
        """Return the response to a request with only `headers`, and its text."""
        headers |= {"Content-Type": "application/json"} if body is not None else {}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        method = "GET" if body is None else "POST"
        connection.request(method, path, body if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response, text

    def get_cookie(self, **headers):
        response, _ = self.send(f"/?token={self.token}", **headers)
        return response.headers["Set-Cookie"].partition(";")[0]

    def request(self, path, body=None, authenticated=True, **headers):
        """Return the status and the text of the response."""
        headers |= {"X-Fileslab-Token": self.token} if authenticated else {}
        response, text = self.send(path, body, **headers)
        return response.status, text

    def call_action(self, action, **parameters):
        """Post `parameters` to the endpoint of `action`, and return the decoded JSON response."""
        status, text = self.request(f"/_/do/{action}", {"sequence": time.time(), **parameters})
        assert status == 200, text
        return json.loads(text)


@contextmanager
def start_server(course, *options, **variables):
    """Yield a `Server` for `fileslab web` with `options` and the environment `variables`."""
    command = [*COMMAND, "web", "--no-browser", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        command, cwd=course.root, env=build_environment(**variables), **pipes
    ) as process:
        try:
            url_match = re.search(
                r"http://127.0.0.1:(\d+)/\?token=(\S+)", process.stdout.readline()
            )
            assert url_match, process.stderr.read()
            yield Server(url_match[0], int(url_match[1]), url_match[2])
        finally:
            process.terminate()
        assert "Traceback" not in (errors := process.stderr.read()), errors
