"""The hook works in the real pre-commit, installed from a git URL of this repository."""

import subprocess
import sys

import pytest
from conftest import REPOSITORY, build_environment

pytestmark = pytest.mark.external_tools
PAGE = "```sql\nSELECT 6 * 7;\n```\n\n```text\n41\n```\n"


def test_hook_rejects_a_false_result_and_accepts_a_true_one(directory, tmp_path):
    pytest.importorskip("pre_commit")

    def run(*command, cwd=directory.root):
        environment = build_environment(PRE_COMMIT_HOME=str(tmp_path / "cache"))
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    commit = run("git", "rev-parse", "HEAD", cwd=REPOSITORY).stdout.strip()
    hooks = "[{id: fileslab, args: [docs]}]"
    hook = f"{{repo: '{REPOSITORY.as_uri()}', rev: '{commit}', hooks: {hooks}}}"
    directory.write(".pre-commit-config.yaml", f"repos: [{hook}]\n")
    run("git", "init")
    for page, code, text in (
        (PAGE, 1, "expected 41, got 42"),
        (PAGE.replace("41", "42"), 0, "Passed"),
    ):
        directory.write("docs/a.md", page)
        run("git", "add", ".")
        process = run(sys.executable, "-m", "pre_commit", "run")
        assert (process.returncode, text in process.stdout) == (code, True), process.stdout
