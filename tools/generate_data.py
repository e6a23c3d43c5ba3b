"""Write the course's synthetic data: python tools/generate_data.py [DIR]

The bytes must be the same on every platform, so nothing here samples floats or iterates over a set.
Totals that the lessons quote are exact; only their distribution over rows is random.
"""

import argparse
import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

Record = dict[str, Any]

EPOCH = datetime(2026, 9, 13, tzinfo=UTC)  # Every time below is in seconds since EPOCH.
HOUR = 3600
UBUNTU, WINDOWS, MACOS = "ubuntu-latest", "windows-latest", "macos-latest"
PERCENT_OF_UBUNTU_TIME = {UBUNTU: 100, WINDOWS: 190, MACOS: 125}
BRANCHES = ("feature/search", "feature/export", "fix/timeout", "fix/encoding", "deps/weekly")
PRODUCTS = ("coffee", "tea", "cocoa", "honey", "biscuits", "mug", "filter", "grinder")

# Steps, with their base duration in seconds on Ubuntu. A job fails at the last of these steps.
CHECKOUT = {"Set up job": 2, "Check out code": 4}
PYTHON = CHECKOUT | {"Set up Python": 8, "Restore cache": 5, "Install dependencies": 25}
TEST = PYTHON | {"Build package": 15, "Run tests": 100}
WHEEL = PYTHON | {"Build package": 40, "Check package": 6}
E2E = PYTHON | {"Start services": 35, "Run e2e tests": 210}


@dataclass(frozen=True)
class Job:
    name: str
    steps: dict[str, int]
    labels: tuple[str, ...] = (UBUNTU,)


WORKFLOWS = {
    "CI": (
        Job("lint", PYTHON | {"Run linter": 7}),
        Job("typecheck", PYTHON | {"Check types": 30}),
        Job("test (ubuntu)", TEST),
        Job("test (windows)", TEST, (WINDOWS,)),
        Job("test (macos)", TEST, (MACOS,)),
    ),
    "E2E": (Job("e2e (api)", E2E), Job("e2e (browser)", E2E)),
    "Docs": (
        Job("build docs", PYTHON | {"Build site": 45}),
        Job("check links", CHECKOUT | {"Check links": 20}),
    ),
    "Security": (Job("scan", CHECKOUT | {"Audit dependencies": 12, "Scan code": 85}),),
    "Labeler": (Job("label", {"Set up job": 2, "Apply labels": 3}),),
    "Release": (
        Job("sdist", WHEEL),
        Job("wheel (ubuntu)", WHEEL, (UBUNTU, "signing")),
        Job("wheel (windows)", WHEEL, (WINDOWS, "signing")),
        Job("wheel (macos)", WHEEL, (MACOS, "signing")),
    ),
    "Benchmarks": (
        Job("bench (ubuntu)", PYTHON | {"Run benchmarks": 300}, (UBUNTU, "x64", "large")),
        Job("bench (windows)", PYTHON | {"Run benchmarks": 300}, (WINDOWS, "x64", "large")),
    ),
}
EVENTS = {"Labeler": "pull_request", "Release": "workflow_dispatch", "Benchmarks": "schedule"}


@dataclass(frozen=True)
class DatasetConfig:
    seed: int
    first_run: str
    last_run: str
    run_counts: tuple[int, ...]  # One count per workflow, in the order of WORKFLOWS.
    failed_job_counts: dict[str, int]  # Keyed by job name prefix.
    cancelled_job_count: int
    step_count: int
    slowing_step: str
    order_count: int
    item_count: int
    first_order_id: int = 1
    order_times: tuple[int, ...] = ()  # Times at which an order is always generated.


MAIN = DatasetConfig(
    seed=1,
    first_run="2026-09-13T15:53:16Z",
    last_run="2026-09-14T14:01:09Z",
    run_counts=(31, 29, 27, 17, 17, 3, 1),
    failed_job_counts={"e2e": 15, "test (w": 3, "test (u": 2, "test (m": 1, "lint": 2, "check": 3},
    cancelled_job_count=4,
    step_count=2204,
    slowing_step="Run tests",
    order_count=2400,
    item_count=4796,
)
# Its seed gives the cases that tests/bundled/test_course_answers.py needs to reject mutants.
GRADING = DatasetConfig(
    seed=1992,
    first_run="2026-09-13T14:21:47Z",
    last_run="2026-09-14T15:38:22Z",
    run_counts=(18, 12, 21, 14, 9, 4, 2),
    failed_job_counts={"e2e": 4, "test (w": 5, "test (m": 2, "lint": 4, "check": 16, "wheel": 1},
    cancelled_job_count=6,
    step_count=1352,
    slowing_step="Install dependencies",
    order_count=1500,
    item_count=3217,
    first_order_id=101,
    order_times=(0, 24 * HOUR),
)


@dataclass
class JobPlan:
    """The outcome and the extra steps of one job, chosen before its timestamps."""

    job: Job
    conclusion: str = "success"
    extra_steps: dict[str, int] = field(default_factory=dict)

    def get_statement_outputs(self) -> dict[str, int]:
        if self.conclusion == "cancelled":
            return {}
        return self.job.steps | self.extra_steps | {"Complete job": 1}


def format_timestamp(time: int, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    """Return `time`, in seconds since EPOCH, formatted with `pattern`."""
    return (EPOCH + timedelta(seconds=time)).strftime(pattern)


def parse_timestamp(text: str) -> int:
    """Return the ISO 8601 timestamp `text` as seconds since EPOCH."""
    return (datetime.fromisoformat(text) - EPOCH) // timedelta(seconds=1)


def repeat_randomly(rng: Random, values: tuple[str, ...]) -> list[str]:
    """Return each of `values` 2 to 7 times, so that their weights depend on the seed of `rng`."""
    return [value for value in values for _ in range(rng.randint(2, 7))]


def assign_outcomes(rng: Random, config: DatasetConfig, plans: list[JobPlan]) -> None:
    for prefix, count in config.failed_job_counts.items():
        for plan in rng.sample([plan for plan in plans if plan.job.name.startswith(prefix)], count):
            plan.conclusion = "failure"
    for plan in rng.sample(
        [plan for plan in plans if plan.conclusion == "success"], config.cancelled_job_count
    ):
        plan.conclusion = "cancelled"
    # Only a cache miss saves the cache; the miss count makes the total config.step_count.
    cache_miss_count = config.step_count - sum(len(plan.get_statement_outputs()) for plan in plans)
    for plan in rng.sample(
        [plan for plan in plans if "Install dependencies" in plan.get_statement_outputs()],
        cache_miss_count,
    ):
        plan.extra_steps["Save cache"] = 9


def generate_steps(rng: Random, config: DatasetConfig, plan: JobPlan, clock: int) -> list[Record]:
    steps = []
    for number, (name, base_seconds) in enumerate(plan.get_statement_outputs().items(), start=1):
        conclusion = plan.conclusion if number == len(plan.job.steps) else "success"
        step: Record = {"number": number, "name": name, "conclusion": conclusion}
        if plan.conclusion == "failure" and name in plan.extra_steps:
            steps.append(step | {"conclusion": "skipped", "started_at": None, "completed_at": None})
            continue
        if name == config.slowing_step:
            base_seconds += 6 * (clock - parse_timestamp(config.first_run)) // HOUR
        duration = (
            base_seconds
            * PERCENT_OF_UBUNTU_TIME[plan.job.labels[0]]
            * rng.randint(80, 125)
            // 10_000
        )
        steps.append(
            step
            | {
                "started_at": format_timestamp(clock),
                "completed_at": format_timestamp(clock + duration),
            }
        )
        clock += duration
    return steps


def generate_job(rng: Random, config: DatasetConfig, plan: JobPlan, created: int) -> Record:
    system = plan.job.labels[0]
    queue_end = created + rng.randint(2, 90 if system == MACOS else 15)
    steps = generate_steps(rng, config, plan, queue_end)
    return {
        "name": plan.job.name,
        "status": "completed",
        "conclusion": plan.conclusion,
        "created_at": format_timestamp(created),
        "started_at": format_timestamp(queue_end) if steps else None,
        "completed_at": steps[-1]["completed_at"] if steps else format_timestamp(queue_end),
        "runner_name": system.replace("latest", str(rng.randint(1, 4))) if steps else None,
        "labels": plan.job.labels,
        "steps": steps,
    }


def generate_ci_history(rng: Random, config: DatasetConfig) -> tuple[list[Record], list[Record]]:
    """Return the runs and their jobs, newest run first."""
    names = [
        name for name, count in zip(WORKFLOWS, config.run_counts, strict=True) for _ in range(count)
    ]
    rng.shuffle(names)
    first, last = parse_timestamp(config.first_run), parse_timestamp(config.last_run)
    # No run at second :00, so that a format without seconds changes every timestamp.
    intermediate_times = rng.sample(
        [time for time in range(first + 1, last) if time % 60], len(names) - 2
    )
    plans = [[JobPlan(job) for job in WORKFLOWS[name]] for name in names]
    assign_outcomes(rng, config, [plan for run_plans in plans for plan in run_plans])
    branches = repeat_randomly(rng, BRANCHES)

    runs: list[Record] = []
    jobs: list[Record] = []
    times = sorted([first, *intermediate_times, last], reverse=True)
    for name, created, run_plans in zip(names, times, plans, strict=True):
        run_id = 35_000_000_000 + created * 1000 + rng.randrange(900)
        event = EVENTS.get(name) or rng.choice(("push", "pull_request", "pull_request"))
        branch = rng.choice(branches) if event == "pull_request" else "main"
        commit = f"{config.seed} {branch} {created // (2 * HOUR)}"
        attempt = rng.choice((1, 1, 1, 2, 2, 3) if name == "E2E" else (1,) * 15 + (2,))
        started = created + (attempt - 1) * rng.randint(600, 1500)
        run_jobs = [
            {"id": 3 * run_id + 10 * index, "run_id": run_id}
            | generate_job(rng, config, plan, started)
            for index, plan in enumerate(run_plans)
        ]
        outcomes = [plan.conclusion for plan in run_plans]
        jobs += run_jobs
        runs.append(
            {
                "attempt": attempt,
                "conclusion": next(
                    conclusion
                    for conclusion in ("failure", "cancelled", "success")
                    if conclusion in outcomes
                ),
                "createdAt": format_timestamp(created),
                "databaseId": run_id,
                "event": event,
                "headBranch": branch,
                "headSha": hashlib.sha256(commit.encode()).hexdigest()[:40],
                "startedAt": format_timestamp(started),
                "status": "completed",
                "updatedAt": max(job["completed_at"] for job in run_jobs),
                "workflowName": name,
            }
        )
    return runs, jobs


def generate_orders(rng: Random, config: DatasetConfig) -> tuple[list[str], list[str]]:
    """Return the lines of orders.csv and order_items.csv for `config`."""
    prices = {product: 50 * rng.randint(7, 50) - 1 for product in PRODUCTS}
    products = repeat_randomly(rng, PRODUCTS)
    item_counts = [1] * config.order_count
    for _ in range(config.item_count - config.order_count):
        item_counts[rng.randrange(config.order_count)] += 1
    random_times = (rng.randrange(48 * HOUR) for _ in item_counts[len(config.order_times) :])
    times = sorted([*config.order_times, *random_times])

    orders = ["order_id,ordered_at,basket_minor,shipping_fee_minor,priority_flag,distance_km"]
    items = ["order_id,line_number,product,quantity,line_total_minor"]
    for order_id, (time, item_count) in enumerate(
        zip(times, item_counts, strict=True), config.first_order_id
    ):
        basket = 0
        for line in range(1, item_count + 1):
            product, quantity = rng.choice(products), rng.choice((1, 1, 1, 2, 2, 3))
            total = prices[product] * quantity
            items.append(f"{order_id},{line},{product},{quantity},{total}")
            basket += total
        priority = int(rng.randrange(100) < 18)
        fee = (300 if basket < 5000 else 0) + 450 * priority
        tenths = 5 + rng.randint(0, 30) * rng.randint(1, 20) + rng.randrange(20)
        distance = "" if rng.randrange(100) < 6 else f"{tenths // 10}.{tenths % 10}"
        ordered_at = format_timestamp(time, "%Y-%m-%d %H:%M:%S")
        orders.append(f"{order_id},{ordered_at},{basket},{fee},{priority},{distance}")
    return orders, items


def write_dataset(config: DatasetConfig, output_directory: Path) -> None:
    # Separate generators, so that a change to the CI history does not change the orders.
    runs, jobs = generate_ci_history(Random(config.seed), config)
    orders, items = generate_orders(Random(config.seed), config)
    files = {
        "runs.json": json.dumps(runs, indent=1),
        "jobs.json": json.dumps(jobs, indent=1),
        "orders.csv": "\n".join(orders),
        "order_items.csv": "\n".join(items),
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (output_directory / name).write_bytes(f"{text}\n".encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the course's synthetic data.")
    default = Path(__file__).resolve().parent.parent / "data"
    parser.add_argument("dir", nargs="?", type=Path, default=default, help="default: data/")
    output_directory = parser.parse_args().dir
    write_dataset(MAIN, output_directory)
    write_dataset(GRADING, output_directory / "grading")


if __name__ == "__main__":
    main()
