"""`fileslab web` in a stock Firefox, driven through its Marionette protocol."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from conftest import wait_until
from serving import start_server, write_sales_course

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.external_tools, pytest.mark.skipif(not FIREFOX, reason="needs firefox")]
TAB, ENTER, SHIFT, CONTROL = "\ue004", "\ue007", "\ue008", "\ue009"


@contextmanager
def start_firefox(profile):
    """Yield a function that sends a WebDriver command to a new Firefox, and returns its result."""
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        port_file = profile / "MarionetteActivePort"
        port = int(wait_until(lambda: port_file.exists() and port_file.read_text(), 90))
        with socket.create_connection(("127.0.0.1", port), 120) as connection:
            stream = connection.makefile("rb")

            def read_message():
                return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

            def send_command(name, **parameters):
                message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                connection.sendall(b"%d:%s" % (len(message), message))
                _, _, error, result = read_message()
                assert not error, error
                return result.get("value")

            read_message()
            send_command("NewSession")
            yield send_command
    finally:
        process.kill()
        process.wait()


def test_example_is_completed_run_and_sorted_and_an_exercise_is_solved(course, tmp_path):
    with start_server(write_sales_course(course)) as server, start_firefox(tmp_path) as send:

        def find_element(selector):
            [identifier] = send("FindElement", using="css selector", value=selector).values()
            return identifier

        def wait_for_text(selector, text):
            script = "return document.querySelector(arguments[0])?.textContent ?? ''"
            wait_until(lambda: text in send("ExecuteScript", script=script, args=[selector]), 90)

        send("Navigate", url=server.address.replace("/?", "/lessons/01-sales.md?"))
        editor = find_element("[data-original] textarea")
        for keys in f"{CONTROL}a", "FROM sal":
            send("ElementSendKeys", id=editor, text=keys)
        wait_for_text(".suggestions li", "sales")
        send("ElementSendKeys", id=editor, text=f"{TAB}{CONTROL}{ENTER}")
        wait_for_text("[data-result]", "4 rows")
        send("ElementClick", id=find_element("th:last-child .sort"))
        wait_for_text("[data-result] td", "scone")
        answer = f"SELECT item FROM sales WHERE cents >= 300{CONTROL}{SHIFT}{ENTER}"
        send("ElementSendKeys", id=find_element(".exercise textarea"), text=answer)
        wait_for_text(".verdict", "Solved")
