"""Run the jobs of a repository's GitHub workflow on this machine.

    python tools/run_workflow.py REPOSITORY [JOB...]

Each job gets a fresh clone of HEAD, a new virtual environment, and none of the caller's
environment except what pip needs to reach its index. A Windows job runs under Wine. A macOS job
can't run here, so only its install step is checked: every package must have a wheel for macOS.
Workflow syntax that is not implemented here is an error, so that no step goes untested.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import yaml

PLATFORM_SCRIPT = Path(__file__).resolve().with_name("platform.sh")
WORKFLOW_PATH = ".github/workflows/check.yml"
_SYSTEMS = ("ubuntu-latest", "windows-latest", "macos-latest")
_INHERITED_VARIABLE = re.compile(
    r"HOME|LANG|XDG_CACHE_HOME|FILESLAB_CACHE|PIP_\w+|\w*(?:CERT|CA_BUNDLE|SSL_|_PROXY|_proxy)\w*"
)
_MACOS_PIP_OPTIONS = (
    "--dry-run --ignore-installed --only-binary :all: --platform macosx_15_0_arm64 --target unused"
)


class UnsupportedSyntaxError(Exception):
    """The workflow uses something that this tool does not execute."""


@dataclass(frozen=True)
class Step:
    script: str
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Job:
    """A job of the workflow, for one entry of its matrix."""

    name: str
    system: str
    python_version: str
    timeout_minutes: int
    steps: tuple[Step, ...]


def parse_jobs(text: str) -> Iterator[Job]:
    """Yield the jobs of the workflow `text`, with each matrix expanded."""
    workflow = yaml.load(text, yaml.BaseLoader)
    _require_known_keys(workflow, {"name", "on", "permissions", "defaults", "env", "jobs"})
    if workflow.get("defaults") != {"run": {"shell": "bash"}}:
        raise UnsupportedSyntaxError("defaults must set only run.shell, to bash")
    for name, job in workflow["jobs"].items():
        _require_known_keys(job, {"strategy", "runs-on", "timeout-minutes", "env", "steps"})
        for variables in _expand_matrix(job.get("strategy", {}).get("matrix", {})):
            yield _parse_job(name, _substitute(job, variables), workflow.get("env", {}))


def _parse_job(name: str, job: Any, workflow_environment: Mapping[str, str]) -> Job:
    checkout, setup, *steps = job["steps"]
    for step, action, keys in ((checkout, "checkout", set()), (setup, "setup-python", {"with"})):
        _require_known_keys(step, {"uses", *keys})
        if not step["uses"].startswith(f"actions/{action}@"):
            raise UnsupportedSyntaxError(f"{name}: expected actions/{action}, got {step['uses']}")
    _require_known_keys(setup["with"], {"python-version"})
    if job["runs-on"] not in _SYSTEMS:
        raise UnsupportedSyntaxError(f"{name}: runs-on {job['runs-on']}")
    for step in steps:
        _require_known_keys(step, {"name", "run", "env"})
    environment = {**workflow_environment, **job.get("env", {})}
    return Job(
        name,
        job["runs-on"],
        setup["with"]["python-version"],
        int(job["timeout-minutes"]),
        tuple(Step(step["run"], environment | step.get("env", {})) for step in steps),
    )


def _require_known_keys(mapping: Mapping[str, object], known_keys: Set[str]) -> None:
    if unknown_keys := mapping.keys() - known_keys:
        raise UnsupportedSyntaxError(", ".join(sorted(unknown_keys)))


def _expand_matrix(matrix: Mapping[str, Any]) -> list[dict[str, str]]:
    """Return the variables of each entry of `matrix`, which has either axes or `include`."""
    if "include" in matrix or "exclude" in matrix:
        _require_known_keys(matrix, {"include"})
        return list(matrix["include"])
    return [dict(zip(matrix, values, strict=True)) for values in product(*matrix.values())]


def _substitute(value: Any, variables: Mapping[str, str]) -> Any:
    """Return `value` with each `${{ matrix.NAME }}` in it replaced from `variables`."""

    def evaluate_expression(expression: re.Match[str]) -> str:
        context, _, name = expression[1].strip().partition(".")
        if context != "matrix" or name not in variables:
            raise UnsupportedSyntaxError(expression[0])
        return variables[name]

    if isinstance(value, dict):
        return {key: _substitute(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_substitute(item, variables) for item in value]
    return re.sub(r"\$\{\{(.*?)\}\}", evaluate_expression, value)


def run_job(job: Job, repository: Path, directory: Path) -> bool:
    """Run `job` on a clone of `repository` in `directory`, and return whether it passed."""
    workspace = directory / "workspace"
    subprocess.run(["git", "clone", "--quiet", repository, workspace], check=True)
    environment = {
        **{key: value for key, value in os.environ.items() if _INHERITED_VARIABLE.fullmatch(key)},
        "PATH": f"{_install_python(job, directory)}:/usr/bin:/bin",
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(workspace),
        "GITHUB_STEP_SUMMARY": str(directory / "summary.md"),
    }
    deadline = time.monotonic() + 60 * job.timeout_minutes
    for step in [_create_macos_step(job)] if job.system == "macos-latest" else job.steps:
        print(f"-- {job.name} on {job.system}: {step.script}", flush=True)
        timeout = ["timeout", "--kill-after", "10", f"{max(deadline - time.monotonic(), 1):.0f}"]
        command = [*timeout, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.script]
        if subprocess.call(command, cwd=workspace, env=environment | dict(step.environment)):
            return False
    return True


def _install_python(job: Job, directory: Path) -> Path:
    """Create the virtual environment of `job`, and return the directory to put on PATH."""
    venv = directory / "venv"
    if job.system != "windows-latest":
        subprocess.run([f"python{job.python_version}", "-m", "venv", venv], check=True)
        return venv / "bin"
    # The script needs the caller's PATH to set Wine up. Windows programs do not see that PATH.
    command = ["env", f"PATH={os.environ['PATH']}", PLATFORM_SCRIPT, "windows", "--venv", venv]
    (launcher := directory / "bin" / "python").parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    launcher.chmod(0o755)
    return launcher.parent


def _create_macos_step(job: Job) -> Step:
    """Return a step that resolves, for macOS on arm64, what the first step of `job` installs."""
    first_step = job.steps[0]
    if first_step.script.startswith("./check.sh"):
        script = 'python -m pip install --quiet ".[shell,$FILESLAB_EXTRAS]"'
    elif first_step.script.startswith("python -m pip install"):
        script = first_step.script
    else:
        raise UnsupportedSyntaxError(f"{job.name}: the first step on macOS must install")
    return Step(f"{script} {_MACOS_PIP_OPTIONS}", first_step.environment)


def main() -> None:
    repository, *job_names = sys.argv[1:] or sys.exit(__doc__)
    jobs = list(parse_jobs((Path(repository) / WORKFLOW_PATH).read_text(encoding="utf-8")))
    if unknown_names := set(job_names) - {job.name for job in jobs}:
        sys.exit(f"{WORKFLOW_PATH} has no job {', '.join(sorted(unknown_names))}")
    failed_jobs = []
    for job in jobs:
        if job.name in job_names or not job_names:
            start, label = time.monotonic(), f"{job.name} on {job.system}"
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
                if not run_job(job, Path(repository), Path(directory)):
                    failed_jobs.append(label)
            print(f"-- {label} took {time.monotonic() - start:.0f} s", flush=True)
    sys.exit(f"Failed: {', '.join(failed_jobs)}" if failed_jobs else 0)


if __name__ == "__main__":
    main()
