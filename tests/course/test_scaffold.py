"""fileslab installed from a wheel or a Git URL, outside the checkout.

Only fileslab itself is installed. Its dependencies and build backend come from the running
environment, so no test needs network access.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import REPOSITORY, Course, build_environment, requires_duckdb_2

COURSE_DIRECTORIES = ("data", "lessons", "python", "sql")
PIP_OFFLINE_OPTIONS = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def run_command(*command, cwd=None, **env):
    """Run `command` in `cwd` with the overrides `env`, assert success and return stdout."""
    process = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=build_environment(**env),
        input="",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=600,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def install_package(requirement, site_directory):
    """Install `requirement` into `site_directory`; return the environment that imports it."""
    run_command(
        sys.executable,
        "-m",
        "pip",
        "install",
        *PIP_OFFLINE_OPTIONS,
        "--target",
        site_directory,
        requirement,
    )
    env = {"PYTHONPATH": str(site_directory)}
    module_path = run_command(
        sys.executable, "-c", "import fileslab; print(fileslab.__file__)", **env
    )
    assert Path(module_path.strip()) == site_directory / "fileslab" / "__init__.py"
    return env


def read_course_files(root):
    """Return the contents of the files in COURSE_DIRECTORIES under `root`, keyed by path."""
    return {
        f"{directory}/{path}": content
        for directory in COURSE_DIRECTORIES
        for path, content in Course(root / directory).read_files().items()
        if "__pycache__" not in path and not path.endswith(".DS_Store")
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run_command(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        *PIP_OFFLINE_OPTIONS,
        "--wheel-dir",
        directory,
        REPOSITORY,
    )
    [wheel_path] = directory.glob("*.whl")
    return wheel_path


@pytest.fixture
def git_url(tmp_path):
    """The URL of a repository with a snapshot of the checkout, including uncommitted changes."""
    if not shutil.which("git"):
        pytest.skip("needs git, which Wine does not have")
    origin = tmp_path / "origin"
    run_command("git", "init", origin)
    git_command = ("git", "--git-dir", origin / ".git", "--work-tree", REPOSITORY)
    author_options = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run_command(*git_command, "add", "--all", cwd=REPOSITORY)
    run_command(
        *git_command,
        *author_options,
        "commit",
        "--no-gpg-sign",
        "--no-verify",
        "-m",
        "test",
        cwd=REPOSITORY,
    )
    return f"git+{origin.as_uri()}"


# Both installations must have identical files, so only one checks the whole course.
@requires_duckdb_2
@pytest.mark.parametrize(("source", "names"), [("wheel", []), ("git_url", ["04"])])
def test_installed_package_contains_complete_passing_course(source, names, request, tmp_path):
    env = install_package(request.getfixturevalue(source), tmp_path / "site")
    fileslab = Course(tmp_path)

    fileslab("init", "demo", **env)

    assert read_course_files(tmp_path / "demo") == read_course_files(REPOSITORY)
    assert (tmp_path / "demo" / "docs" / "data.md").is_file()
    assert "ok   sql/04-files.sql" in fileslab("check", *names, cwd="demo", **env).out


def test_vendored_wheel_installs_and_checks_new_course(wheel, tmp_path):
    fileslab = Course(tmp_path)
    fileslab("init", "mine", "--empty", **install_package(wheel, tmp_path / "site"))
    [vendored_wheel] = (tmp_path / "mine" / ".github" / "runner").glob("fileslab-*.whl")
    shutil.rmtree(tmp_path / "site")

    env = install_package(vendored_wheel, tmp_path / "runner")

    # The commands that the new course's CI workflow runs.
    assert "ok   sql/01-first.sql" in fileslab("check", "--no-skip", cwd="mine", **env).out
    fileslab("audit", cwd="mine", **env)
    fileslab.edit("mine/sql/01-first.sql", "count(*)", "count(*) + 1")
    assert "1 cell differs" in fileslab("check", cwd="mine", code=1, **env).out


def test_installation_provides_fileslab_command(wheel, tmp_path):
    env = install_package(wheel, tmp_path / "site")
    [executable] = (tmp_path / "site").glob(
        "*/fileslab.exe" if sys.platform == "win32" else "*/fileslab"
    )

    assert run_command(executable, "--version", **env).startswith("fileslab, version ")


def test_init_does_not_stage_course_in_private_directory(course):
    """On Windows, files moved out of a private directory keep its permissions."""
    hook = (
        "import sys\nsys.addaudithook(lambda event, a: event == 'os.mkdir' and print('made', *a))"
    )
    course.write("../site/sitecustomize.py", hook)
    report = course("init", "mine", PYTHONPATH=str(course.root.parent / "site")).out
    modes = {line.split()[-2] for line in report.splitlines() if re.match("made .*mine", line)}
    assert modes == {str(0o777)}


def test_init_ignores_system_files_in_the_target_directory(course):
    course.write("mine/.DS_Store", "x")
    course("init", "mine")
