"""No network access without --online. Each test can reach only its own loopback server."""

import threading
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import pytest
from conftest import format_exercise, get_diagnostics, keep_on_duckdb_2, parse_rows

pytestmark = pytest.mark.windows


@pytest.fixture
def http_server(monkeypatch):
    """Yield the URL of a loopback HTTP server and the list of paths requested from it.

    The server is also DuckDB's proxy, so it receives any download that the sandbox fails to block.
    """
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"from the site")

        do_HEAD = do_CONNECT = do_GET

    # TCPServer, because HTTPServer does a reverse DNS lookup of its address.
    with TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTTP_PROXY", url := f"http://127.0.0.1:{server.server_address[1]}")
        yield url, requested_paths
        server.shutdown()


def test_duckdb_uses_test_server_as_proxy(course, http_server):
    course.write("sql/1.sql", "SELECT current_setting('http_proxy')")
    assert parse_rows(course("run", "1").out) == [[http_server[0]]]


def wrap_in_import_database(sql):
    """Return a script that executes `sql` indirectly, through IMPORT DATABASE."""
    files = {"schema": sql.replace("'", "''"), "load": ""}
    copy_statements = (
        f"COPY (SELECT '{text}') TO 'out/{name}.sql' (FORMAT csv, HEADER false, QUOTE '');"
        for name, text in files.items()
    )
    return "".join(copy_statements) + "IMPORT DATABASE 'out'"


ENABLE_AUTOINSTALL = (
    "SET autoinstall_known_extensions = true; SET autoload_known_extensions = true;"
)
DOWNLOAD_SCRIPTS = [
    "INSTALL httpfs",
    "FORCE INSTALL spatial FROM core_nightly",
    "INSTALL x FROM community",
    "EXPLAIN ANALYZE INSTALL httpfs",
    "SET extension_directory = 'out'; INSTALL httpfs",
    "RESET extension_directories; SET home_directory = 'out'; INSTALL httpfs",
    "PRAGMA extension_directories = ['out']; INSTALL httpfs",
    f"{ENABLE_AUTOINSTALL} FROM 'out/a.xlsx'",
    f"{ENABLE_AUTOINSTALL} SELECT '127.0.0.1'::INET",
    wrap_in_import_database("INSTALL httpfs;"),
    wrap_in_import_database("SET extension_directory = 'out'; INSTALL httpfs;"),
]


def test_extension_download_in_script_is_blocked_with_hint(course, http_server):
    for index, script in enumerate(DOWNLOAD_SCRIPTS):
        course.write(f"sql/{index:02}.sql", script)
    diagnostics = get_diagnostics(course, code=1)
    assert http_server[1] == []
    assert ["needs: network" in diagnostic for [diagnostic] in diagnostics.values()] == [
        True
    ] * len(DOWNLOAD_SCRIPTS)


def test_extension_download_in_answer_is_blocked(course, http_server):
    course.write(
        "sql/1.sql",
        "".join(
            format_exercise(f"1.{index}", "SELECT 1") for index in range(len(DOWNLOAD_SCRIPTS))
        ),
    )
    for index, script in enumerate(DOWNLOAD_SCRIPTS):
        course.write(f"answers/1.{index}.sql", f"{script}; SELECT 1")
    assert course("grade", code=1).out.count("without the network") == len(DOWNLOAD_SCRIPTS)
    assert http_server[1] == []


@pytest.mark.parametrize("install_target", ["spatial FROM 'json'", "'json/mine.duckdb_extension'"])
def test_install_from_directory_named_like_builtin_extension_fails(course, install_target):
    course.write("sql/1.sql", f"INSTALL {install_target}; SELECT 1")
    assert "without the network" in course("update", code=1).out


def test_installing_builtin_extension_is_no_op(course, http_server, tmp_path):
    script = "INSTALL json; LOAD json; FORCE INSTALL 'parquet'; install ICU from core;"
    loaded_query = (
        "SELECT count(*) FROM duckdb_extensions() WHERE loaded AND extension_name = 'json'"
    )
    course.write("sql/1.sql", f"{script} {keep_on_duckdb_2('UPDATE EXTENSIONS;')} {loaded_query}")
    assert parse_rows(course("run", "1").out) == [["1"]]
    if pytest.importorskip("duckdb_cli"):
        assert "Error" not in course("shell", "1", HOME=str(tmp_path)).text
    assert http_server[1] == []


def test_temp_directory_is_restricted_to_working_directory(course):
    setting_query = "SELECT current_setting('temp_directory');"
    script = (
        f"CREATE TABLE t AS SELECT 7; {setting_query} "
        f"SET temp_directory = 'out/spill'; {setting_query} FROM t;"
    )
    script += "SET memory_limit = '40MB';"
    script += "CREATE TABLE big AS SELECT md5(i::TEXT) FROM range(2e6::INT) t(i);"
    script += "SELECT count(*) > 0 FROM glob('out/spill/*');"
    course.write("sql/1.sql", script)
    assert parse_rows(course("run", "1").out) == [[".tmp"], ["out/spill"], ["7"], ["true"]]
    for directory in ("../spill", course.root.as_posix()):
        course.write("sql/1.sql", f"SET temp_directory = '{directory}'")
        assert "Permission Error" in course("run", "1", code=1).out


def test_runner_probe_queries_are_sandboxed(course):
    course.write("../outside.csv", "hidden,words\n1,2\n")
    course.write("data/a.csv", "title,\nprice,item\n")
    outside_path = (course.root.parent / "outside.csv").as_posix()
    copy_sql = f"WITH c AS (COPY (SELECT 1) TO '{outside_path}') SELECT 1"
    course.write("sql/1.sql", f"SET VARIABLE temp_directory = ({copy_sql})")
    read_sql = f"FROM read_csv(['{outside_path}', 'data/a.csv'])"
    course.write("sql/2.sql", f"SELECT price FROM 'data/a.csv'; {read_sql}")
    assert "hidden" not in course("check", code=1).out
    assert course.read("../outside.csv").startswith("hidden")


def test_undeclared_url_is_not_fetched_and_error_suggests_directive(course, http_server):
    url, requested_paths = http_server
    course.write("../outside.csv", "n\n1\n")
    scripts = {
        f"FROM '{url}/a.csv'": "needs: network",
        f"FROM read_parquet('{url}/a.parquet')": "needs: network",
        f"--| needs: server\nFROM '{url}/a.csv'": "needs: network",
        f"INSTALL nothing FROM '{url}'": "needs: network",
        "FROM 'http://files.test/data/a.csv'": "needs: server",
        f"FROM '{course.root.parent.as_posix()}/outside.csv'": "Put the file in data/",
    }
    for index, script in enumerate(scripts):
        course.write(f"sql/{index}.sql", script)
    for [diagnostic], hint in zip(
        get_diagnostics(course, code=1).values(), scripts.values(), strict=True
    ):
        assert hint in diagnostic
    assert requested_paths == []


def test_online_disables_sandbox_only_for_scripts_that_need_network(course, http_server):
    url, requested_paths = http_server
    course.write("../outside.csv", "n\n41\n")
    read_sql = f"FROM '{course.root.parent.as_posix()}/outside.csv';"
    setting_query = "SELECT current_setting('autoinstall_known_extensions')"
    course.write("sql/01.sql", f"--| needs: network\n{read_sql} {setting_query}")
    course.write(
        "sql/02.sql", f"--| error: Permission Error: Cannot access\n{read_sql} {setting_query}"
    )
    fetch_code = f"from urllib.request import urlopen\nprint(urlopen('{url}/a').read())"
    course.write("python/03.py", f"#| needs: network\n{fetch_code}")
    assert "2 skipped" in course("update").out
    assert requested_paths == []
    course("update", "--online", no_proxy="127.0.0.1")
    assert requested_paths == ["/a"]
    assert parse_rows(course.read("sql/expected/01.txt")) == [["41"], ["true"]]
    assert parse_rows(course.read("sql/expected/02.txt")) == [["false"]]
    assert "from the site" in course.read("python/expected/03.txt")


def test_only_online_script_requests_extension(course, http_server):
    url, requested_paths = http_server
    install_sql = f"SET extension_directories = ['out']; INSTALL unheard_of FROM '{url}';"
    course.write("sql/confined.sql", install_sql)
    assert "needs: network" in course("check", "--online", code=1).out
    assert requested_paths == []
    course.write("sql/online.sql", f"--| needs: network\n{install_sql}")
    # The response is not a valid extension, so the installation fails.
    course("check", "online", "--online", code=1, no_proxy="127.0.0.1")
    assert requested_paths[0].endswith("/unheard_of.duckdb_extension.gz")


@pytest.mark.parametrize(
    "sql",
    [
        "INSTALL spatial FROM '{url}'",
        "FORCE INSTALL spatial FROM '{url}'",
        "INSTALL '{url}/spatial.duckdb_extension'",
        "SET autoinstall_extension_repository = '{url}'; FROM '{url}/a.csv'",
    ],
)
def test_shell_downloads_extension_only_with_online(course, http_server, tmp_path, sql):
    url, requested_paths = http_server
    course.write("sql/1.sql", "SELECT 1")
    options = {"stdin": sql.format(url=url) + ";", "code": None, "HOME": str(tmp_path)}
    assert "Error" in course("shell", **options).text
    assert requested_paths == []
    course("shell", "--online", **options)
    assert requested_paths
