"""The HTTP server behind http://files.test/, tested from DuckDB and from Python cells."""

import json
import sys

import pytest
from conftest import parse_rows

pytestmark = pytest.mark.windows

CLIENT_SCRIPT = """
#| needs: server
import json, os
from http.client import HTTPConnection

def ask(method, path, headers={}, body=None):
    connection = HTTPConnection(os.environ["FILESLAB_SERVER"].split("/")[2])
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    print(json.dumps([response.status, response.read().decode()]))
    connection.close()
"""


def send_requests(course, requests, setup_code=""):
    """Send `requests` from a cell after `setup_code`; return each response's status and body."""
    request_code = "".join(f"ask(*{request!r})\n" for request in requests)
    course.write("python/01.py", f"{CLIENT_SCRIPT}{setup_code}\n{request_code}")
    course("update")
    return [json.loads(line) for line in course.read("python/expected/01.txt").splitlines()[3:]]


def test_server_handles_files_ranges_headers_and_posts(course):
    course.write("data/a b.txt", "0123456789")
    url_path = "/data/a%20b.txt"
    exchanges = [
        (("GET", url_path), 200, "0123456789"),
        (("HEAD", url_path), 200, ""),
        (("GET", url_path, {"Range": "bytes=2-4"}), 206, "234"),
        (("GET", url_path, {"Range": "bytes=7-"}), 206, "789"),
        (("GET", url_path, {"Range": "bytes=-2"}), 206, "89"),
        (("GET", url_path, {"Range": "bytes=8-99"}), 206, "89"),
        (("GET", url_path, {"Range": "bytes=50-60"}), 416, None),
        (("GET", "/data/absent.txt"), 404, None),
        (("GET", "/_header/X-Token", {"x-token": "abc"}), 200, "abc\n"),
        (("GET", "/_header/X-Token"), 200, "\n"),
        (("POST", "/out/new/a.txt", {}, "one,"), 200, None),
        (("POST", "/out/new/a.txt", {}, "two"), 200, None),
        (("GET", "/out/new/a.txt"), 200, "one,two"),
        (("POST", url_path, {}, "x"), 403, None),
        (("POST", f"/out/..{url_path}", {}, "x"), 403, None),
        (("POST", "/out/new", {}, "x"), 403, None),
        (("PUT", url_path, {}, "x"), 405, None),
        (("DELETE", url_path), 405, None),
        (("GET", url_path), 200, "0123456789"),
    ]
    log_request = ("GET", "/_requests.json")
    *responses, first_log, second_log = send_requests(
        course, [*(request for request, *_ in exchanges), log_request, log_request]
    )
    assert [status for status, _ in responses] == [status for _, status, _ in exchanges]
    assert all(
        expected_body in (None, body)
        for (*_, expected_body), (_, body) in zip(exchanges, responses, strict=True)
    )
    assert first_log == second_log
    entries = json.loads(first_log[1])
    assert [(entry["request"], entry["method"], entry["status"]) for entry in entries] == [
        (request_number, request[0], status)
        for request_number, (request, status, _) in enumerate(exchanges, 1)
    ]
    assert [(entry["path"], entry["bytes"]) for entry in entries[:3]] == [
        ("/data/a b.txt", size) for size in (10, 0, 3)
    ]


def test_directory_request_returns_index_page(course):
    for name in ("b & c.csv", "k=1/a.csv", "a.csv", ".hidden", "grading/a.csv"):
        course.write(f"data/{name}", "")
    [(status, page)] = send_requests(course, [("GET", "/data/")])
    assert status == 200
    assert page.splitlines()[1:] == [
        '<a href="a.csv">a.csv</a>',
        '<a href="b%20%26%20c.csv">b &amp; c.csv</a>',
        '<a href="k=1/">k=1/</a>',
    ]


def test_paths_outside_scratch_directory_are_rejected(course):
    course.write("private.txt", "private")
    course.write("data/grading/a.txt", "private")
    private_path = (course.root / "private.txt").as_posix()
    setup_code = "open('../beside.txt', 'w').write('private')\n"
    paths = [
        "/../beside.txt",
        "/%2e%2e/beside.txt",
        "/data/..%2f..%2fbeside.txt",
        "/..%5cbeside.txt",
    ]
    paths += ["/..", f"/{private_path}", "/private.txt", "/data/grading/a.txt", "/a%00b"]
    if sys.platform != "win32":
        setup_code += f"os.symlink({private_path!r}, 'out/link')"
        paths.append("/out/link")
    paths = [path.replace(" ", "%20") for path in paths]
    requests = [(method, path, {}, None) for method in ("GET", "POST") for path in paths]
    responses = send_requests(course, requests, setup_code)
    rejection_statuses = {400, 403, 404}
    assert [
        request
        for request, (status, _) in zip(requests, responses, strict=True)
        if status not in rejection_statuses
    ] == []


@pytest.mark.skipif(sys.platform == "win32", reason="Wine does not report socket owners")
def test_server_listens_on_loopback_only_when_script_requires_it(course):
    list_sockets_code = """
import psutil
sockets = psutil.Process().parent().net_connections()
print("listening:", [each.laddr.ip for each in sockets if each.status == "LISTEN"])
"""
    course.write("python/1.py", f"#| needs: server{list_sockets_code}")
    course.write("python/2.py", list_sockets_code)
    output_lines = course("run", "1", "2").out.splitlines()
    assert [line for line in output_lines if line.startswith("listening")] == [
        "listening: ['127.0.0.1']",
        "listening: []",
    ]


def test_duckdb_reads_urls_with_ranges(course):
    course.write("data/k=7/é 1.csv", "n\n41\n")
    course.write(
        "sql/01.sql",
        """
        --| needs: server
        COPY (SELECT i, md5(i::VARCHAR) AS h FROM range(200000) t(i)) TO 'out/a.parquet';
        CREATE TABLE t AS SELECT sum(i) AS total FROM 'http://files.test/out/a.parquet';
        SELECT if(total = 19999900000, 'right sum', 'no') FROM t;
        SELECT sum(bytes) < (SELECT size / 4 FROM read_blob('out/a.parquet')) AS only_a_part,
               list_sort(list(DISTINCT (method, status))) AS kinds
        FROM 'http://files.test/_requests.json';
        SELECT concat_ws(' ', n, k, filename) FROM 'http://files.test/data/k=7/é 1.csv';
        COPY (SELECT 'first' AS v) TO 'out/b.csv';
        FROM 'http://files.test/out/b.csv';
        COPY (SELECT 'later' AS v) TO 'out/b.csv';
        SELECT 'now ' || v FROM 'http://files.test/out/b.csv';
        --| error: HTTP Error
        FROM 'http://files.test/data/absent.csv';
        --| error: Invalid Input Error
        FROM 'http://files.test/data/*/*.csv';
        --| error: Not implemented Error
        COPY t TO 'http://files.test/out/c.csv';
        """,
    )
    course("update")
    golden = course.read("sql/expected/01.txt")
    url = "http://files.test/data/k=7/é 1.csv"
    for cell in ("right sum", "true", "[(GET, 206), (HEAD, 200)]", f"41 7 {url}", "now later"):
        assert f"│ {cell} " in golden
    assert "127.0.0.1" not in golden
    course("check")


def test_server_and_request_log_are_isolated_per_script(course):
    script = """
        --| needs: server
        COPY (SELECT {0} AS n) TO 'out/a.csv';
        SELECT content FROM read_text('http://files.test/_requests.json');
        SELECT n = {0} AS own FROM 'http://files.test/out/a.csv';
    """
    for index in range(5):
        course.write(f"sql/{index}.sql", script.format(index))
    course("update")
    [golden] = {course.read(f"sql/expected/{index}.txt") for index in range(5)}
    assert "│ [] " in golden
    assert "│ true " in golden


def test_missing_url_is_skipped_unless_size_or_content_is_selected(course):
    course.write("data/k=1/a.csv", "n\n1\n")
    urls = "['http://files.test/data/k=' || k || '/a.csv' FOR k IN [1, 2]]"
    script = f"--| needs: server\nSELECT filename, k FROM read_blob({urls});\n"
    for column, reader in ("size", "blob"), ("content", "blob"), ("content", "text"):
        script += f"--| error: HTTP Error: 404\nSELECT {column} FROM read_{reader}({urls});\n"
    course.write("sql/1.sql", script)
    assert parse_rows(course("run", "1").out) == [["http://files.test/data/k=1/a.csv", "1"]]


# Simulates GitHub's macOS runner: workers are spawned, the temporary directory is a symlink, and
# hostname lookups hang. Here a lookup exits the process, so that the test fails without waiting.
MACOS_SITECUSTOMIZE = """
import os, socket, threading, time
socket.getfqdn = socket.gethostbyaddr = lambda *name: os._exit(9)
threading.Thread(target=time.sleep, args=[999], daemon=True).start()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows symlinks need administrator rights")
def test_server_and_size_masks_work_on_simulated_macos(course, tmp_path):
    script = """--| needs: server
        COPY (FROM range(999)) TO 'out/a.parquet'; ATTACH 'out/a.db';
        SELECT path FROM duckdb_databases() WHERE database_name = 'a';
        SELECT size FROM read_blob('http://files.test/out/a.parquet');"""
    course.write("sql/1.sql", script)
    course.write("python/2.py", "#| needs: server\nimport os\nprint(os.path.abspath('out'))")
    course("update")
    assert parse_rows(course.read("sql/expected/1.txt")) == [["out/a.db"], ["<masked>"]]
    course.write("../site/sitecustomize.py", MACOS_SITECUSTOMIZE)
    (tmp_path / "private").mkdir()
    (tmp_path / "var").symlink_to(tmp_path / "private")
    env = {"PYTHONPATH": str(tmp_path / "site"), "TMPDIR": str(tmp_path / "var")}
    assert "2 unchanged" in course("update", "--timeout", "20", **env).out


def test_media_types_do_not_depend_on_the_system_registry(course, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes; mimetypes.add_type('application/vnd.ms-excel', '.csv')"
    )
    course.write("data/a.csv", "a\n1\n")
    cell = """\
        #| needs: server
        import os, urllib.request
        response = urllib.request.urlopen(os.environ["FILESLAB_SERVER"] + "data/a.csv")
        print(response.headers.get_content_type())
        """
    course.write("python/01.py", cell)
    assert "text/csv" in course("run", "01", PYTHONPATH=str(tmp_path)).out
