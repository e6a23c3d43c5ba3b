"""The HTTP server of `fileslab web`: routing, authentication and persistence of answers."""

import re
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import Course, format_settings, requires_duckdb_2
from serving import start_server, write_sales_course

SCRATCH_PARAMETERS = {"key": "scratch", "script": "sql/01-sales.sql", "position": 99}
EXERCISE_PARAMETERS = {"key": "1.1", "exercise": "1.1"}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    course = write_sales_course(Course(tmp_path_factory.mktemp("web") / "shop"))
    for path in ("private.md", ".hidden/a.png", "answers/a.png", "../outside.png"):
        course.write(path, "private")
    with start_server(course) as server:
        yield server


@pytest.mark.parametrize("path", ["/", "/lessons/01-sales.md", "/_/static/page.js", "/_/do/run"])
def test_every_request_requires_valid_token_host_and_origin(shared_server, path):
    body = SCRATCH_PARAMETERS | {"text": "SELECT 1", "sequence": 0} if "/do/" in path else None
    assert shared_server.request(path, body)[0] in (200, 302)
    assert shared_server.request(f"{path}?token={shared_server.token}", body, authenticated=False)[
        0
    ] in (200, 302)
    rejected_responses = [
        shared_server.request(path, body, authenticated=False),
        shared_server.request(f"{path}?token=%C3%A9", body, authenticated=False),
        shared_server.request(path, body, Host=f"elsewhere.test:{shared_server.port}"),
        shared_server.request(path, body, Origin="http://elsewhere.test"),
        shared_server.request(path, body, Origin=f"http://127.0.0.1:{shared_server.port + 1}"),
        shared_server.request(path, body, Origin="null"),
    ]
    assert {status for status, _ in rejected_responses} == {403}


def test_only_pages_images_and_linked_notes_are_served(shared_server):
    public_paths = [
        "/lessons/square.svg",
        "/docs/notes.md",
        "/_/lesson/2",
        "/_/scratch",
        "/_/contents",
    ]
    assert {shared_server.request(path)[0] for path in public_paths} == {200}
    denied_paths = """/sql/expected/01-sales.txt /data/sales.csv /private.md /.hidden/a.png
        /answers/a.png /../outside.png /%2e%2e/outside.png /lessons/..%2f..%2foutside.png
        /_/static/..%2fpages.py /_/file/x/0 /a%00.png"""
    assert {shared_server.request(path)[0] for path in denied_paths.split()} == {404}
    assert "expected/" not in shared_server.request("/lessons/01-sales.md")[1]


def test_pages_omit_hints_and_solutions(shared_server):
    for path in ("/lessons/01-sales.md", "/sql/01-sales.sql"):
        status, text = shared_server.request(path)
        assert status == 200 and "GROUP BY item" in re.sub("<.*?>", "", text)
        assert "the_secret" not in text and "nudge" not in text


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('../../../../../../etc/passwd')",
        "FROM read_csv('sql/01-sales.sql')",
        ".read sql/01-sales.sql",
        "FROM 'http://127.0.0.1:9/a.csv'",
        "COPY (SELECT 1) TO '../a.csv'",
    ],
)
def test_query_is_sandboxed(shared_server, sql):
    html = shared_server.call_action("run", **SCRATCH_PARAMETERS, text=sql)["html"]
    assert 'class="problem"' in html and "the_secret" not in html


def test_run_has_no_side_effects_and_sees_only_preceding_statements(shared_server):
    def run_query(sql, position):
        return shared_server.call_action(
            "run", **SCRATCH_PARAMETERS | {"position": position}, text=sql
        )["html"]

    run_query("DELETE FROM sales; DROP TABLE later", 99)
    assert "4 rows" in run_query("FROM sales, later", 99)
    assert "does not exist" in run_query("FROM later", 1)


def test_long_running_query_is_cancellable_and_does_not_block_pages(shared_server):
    slow_query = "SELECT count(*) FROM range(1e15::BIGINT) a WHERE hash(range) = 0"
    with ThreadPoolExecutor() as executor:
        future = executor.submit(
            shared_server.call_action, "run", **SCRATCH_PARAMETERS, text=slow_query
        )
        assert shared_server.request("/lessons/01-sales.md")[0] == 200
        while not future.done():
            shared_server.call_action("stop", **SCRATCH_PARAMETERS)
    assert "stopped" in future.result()["html"]
    assert (
        "4 rows"
        in shared_server.call_action("run", **SCRATCH_PARAMETERS, text="FROM sales")["html"]
    )


@requires_duckdb_2
def test_explain_analyze_shows_scan_statistics(shared_server):
    sql = (
        "COPY (FROM range(300000)) TO 'a.parquet'; EXPLAIN ANALYZE FROM 'a.parquet' WHERE range = 5"
    )
    html = shared_server.call_action("run", **SCRATCH_PARAMETERS, text=sql)["html"]
    assert "Row Groups Scanned</dt><dd>1 / 3" in html and "Data Read" in html


def test_output_file_can_be_downloaded(shared_server):
    html = shared_server.call_action(
        "run", **SCRATCH_PARAMETERS, text="COPY (SELECT 7 AS n) TO 'out/a.csv'"
    )["html"]
    assert shared_server.request(re.search(r'href="(/_/file.*?)"', html)[1]) == (200, "n\n7\n")


@pytest.mark.parametrize("values", [{}, {"key": "../x", "text": "", "version": ""}, {"key": 1}])
def test_invalid_request_is_rejected(shared_server, values):
    status, text = shared_server.request("/_/do/save", values)
    assert status == 400 or '"failed": true' in text


def test_save_conflict_preserves_both_versions(course):
    with start_server(write_sales_course(course)) as server:
        first_save = server.call_action(
            "save", **EXERCISE_PARAMETERS, text="SELECT 'tab one'", version="-"
        )
        second_save = server.call_action(
            "save", **EXERCISE_PARAMETERS, text="SELECT 'tab two'", version="-"
        )
        assert course.read(second_save["kept_as"]) == first_save["text"]
        course.write("answers/1.1.sql", "SELECT 'another editor'")
        draft_state = server.call_action("changes", keys=["1.1"])["saved"]["1.1"]
        assert draft_state["newer_answer"] == "SELECT 'another editor'"
        submission = server.call_action(
            "submit",
            **EXERCISE_PARAMETERS,
            text=draft_state["text"],
            version=draft_state["version"],
        )
        assert course.read("answers/1.1.sql") == "SELECT 'tab two'"
        assert course.read(submission["kept_as"]) == "SELECT 'another editor'"
        resubmission = server.call_action(
            "submit", **EXERCISE_PARAMETERS, text="SELECT 3", version=submission["version"]
        )
        assert not resubmission["kept_as"]


def test_custom_layout_serves_examples_and_exercises(directory):
    directory.write(
        "pyproject.toml", format_settings('scripts = ["*/README.mdx"]', 'workdir = "script"')
    )
    directory.write("1-a/t.csv", "n\n41\n")
    fences = [
        "CREATE TABLE t AS FROM 't.csv'",
        "--| exercise: a\n--| task: Add.\nSELECT n + 1 FROM t",
    ]
    page = "".join(
        f'<Tab label="Try">\n  ```sql\n{sql}\n```\n```text\n```\n</Tab>\n' for sql in fences
    )
    directory.write("1-a/README.mdx", f"---\ntitle: One\n---\nimport A from 'a'\n\n{page}")
    directory("update")
    with start_server(directory) as server:
        _, text = server.request("/1-a/README.mdx")
        assert "<h1>One</h1>" in text and text.count("<textarea") == 2
        assert not any(fragment in text for fragment in ("n + 1", ">42<", "import A", "Tab label"))
        assert ">41<" in server.call_action("run", key="a", exercise="a", text="FROM t")["html"]
        directory.edit("1-a/README.mdx", "exercise:", "exercize:")
        assert "n + 1" not in server.request("/1-a/README.mdx")[1]


def test_port_in_use_is_reported(course):
    course.write("sql/a.sql", "SELECT 1;")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "Leave --port out" in course("web", "--port", listener.getsockname()[1], code=2).err


def test_missing_web_extra_prints_install_command(course, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['nh3'] = None")
    stderr = course("web", code=2, PYTHONPATH=str(tmp_path)).err
    assert "web extra" in stderr and f"{sys.executable} -m pip install" in stderr


def test_page_renders_with_text_in_numeric_box_column(directory):
    query = "SELECT * FROM (VALUES ('a', 1234), ('b', 5678)) t(name, size);"
    directory.write("pyproject.toml", format_settings('scripts = ["post.md"]'))
    directory.write("post.md", f"# Post\n\n```sql\n--| mask: size\n{query}\n```\n```text\n```\n")
    directory("update")
    directory.edit("post.md", " 1234 │", " many │")
    with start_server(directory) as server:
        status, text = server.request("/post.md")
    assert status == 200 and "many" in text


def test_cookie_authorizes_pages_but_not_actions(shared_server):
    cookie = shared_server.get_cookie()
    for path in ("/", "/lessons/01-sales.md", "/_/contents", "/_/static/api.js"):
        response, text = shared_server.send(path, Cookie=cookie)
        assert response.status in (200, 302)
        assert shared_server.token not in cookie + text + str(response.headers)
    body = EXERCISE_PARAMETERS | {"text": "SELECT 1", "version": "-"}
    forged_headers = {"X-Fileslab-Token": cookie.partition("=")[2], "Cookie": cookie}
    for action in ("run", "save", "submit", "grade"):
        assert shared_server.send(f"/_/do/{action}", body, Cookie=cookie)[0].status == 403
        assert shared_server.send(f"/_/do/{action}", body, **forged_headers)[0].status == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000", "localhost"])
def test_remapped_port_is_accepted_only_for_same_origin(shared_server, host):
    body = SCRATCH_PARAMETERS | {"text": "SELECT 1", "sequence": 0}
    assert (
        shared_server.send("/_/contents", Host=host, Cookie=shared_server.get_cookie(Host=host))[
            0
        ].status
        == 200
    )
    assert shared_server.request("/_/do/run", body, Host=host, Origin=f"http://{host}")[0] == 200
    assert (
        shared_server.request("/_/do/run", body, Host=host, Origin="http://localhost:9001")[0]
        == 403
    )
    assert shared_server.request("/_/contents", Host=f"{host}.elsewhere.test")[0] == 403


def test_media_types_do_not_depend_on_the_system_registry(course, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes\nfor s in ('.js', '.css', '.svg'): mimetypes.add_type('text/plain', s)"
    )
    expected = {
        "/_/static/page.js": "text/javascript",
        "/_/static/style.css": "text/css",
        "/lessons/square.svg": "image/svg+xml",
    }
    with start_server(write_sales_course(course), PYTHONPATH=str(tmp_path)) as server:
        cookie = server.get_cookie()
        responses = {path: server.send(path, Cookie=cookie)[0] for path in expected}
    assert {
        path: response.headers.get_content_type() for path, response in responses.items()
    } == expected


def test_submit_backs_up_comment_only_answer_file(course):
    with start_server(write_sales_course(course)) as server:
        for notes, is_loaded in (("-- my notes\n", False), ("/* other notes */", True)):
            course.write("answers/1.1.sql", notes)
            version = server.call_action("changes", keys=["1.1"])["saved"]["1.1"]["version"]
            saved = server.call_action(
                "submit",
                **EXERCISE_PARAMETERS,
                text="SELECT 1",
                version=version if is_loaded else "-",
            )
            assert course.read(saved["kept_as"]) == notes
        task = "-- Exercise 1.1\n-- Return the `item` of each sale of at least 300 cents.\n\n"
        for redundant_text in (task, "-- kept\n"):
            course.write("answers/1.1.sql", redundant_text)
            saved = server.call_action(
                "submit", **EXERCISE_PARAMETERS, text="-- kept\nSELECT 1", version="-"
            )
            assert not saved["kept_as"]


@pytest.mark.parametrize("action", ["save", "submit"])
def test_older_draft_does_not_replace_newer_text(course, action):
    with start_server(write_sales_course(course)) as server:
        server.call_action(action, **EXERCISE_PARAMETERS, text="SELECT 'newer'", version="-")
        stale = server.call_action(
            "save", **EXERCISE_PARAMETERS, text="SELECT 'older'", version="-", age=600
        )
        assert (
            server.call_action("changes", keys=["1.1"])["saved"]["1.1"]["text"] == "SELECT 'newer'"
        )
        assert course.read(stale["kept_as"]) == "SELECT 'older'"


def test_progress_in_the_browser_runs_no_python_answer(course, tmp_path):
    marker_file = tmp_path / "witness"
    course.write("python/00.py", "# %%\n#| exercise: 0.1\n#| task: Print 1.\nprint(1)\n")
    write_sales_course(course).write("answers/0.1.py", f"open({str(marker_file)!r}, 'w').close()")
    course.write("answers/1.1.sql", "SELECT 1")
    with start_server(course) as server:
        # Answers are graded in the order of their ids.
        while (states := server.call_action("changes", keys=[])["states"])["1.1"] == "ungraded":
            time.sleep(0.05)
    assert states["0.1"] == "ungraded" and not marker_file.exists()


def test_python_example_has_the_memory_limit(course):
    course.write("pyproject.toml", format_settings("memory_mb = 400", "timeout = 20"))
    course.write("python/1.py", "# %%\nprint(1)\n")
    code = "import time\ndata = b'x' * 600_000_000\ntime.sleep(60)"
    with start_server(course) as server:
        response = server.call_action("run", key="a", script="python/1.py", position=0, text=code)
    assert "ran out of memory" in response["html"]
