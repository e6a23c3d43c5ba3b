"""Rerun a script under perturbations that must not change its outputs."""

from collections.abc import Iterator, Mapping

from fileslab.audit.diagnosis import COMPRESSED_SIZE_CAUSE, PYTHON_OUTPUT_CAUSE
from fileslab.core.models import (
    DEFAULT_ROW_LIMIT,
    RowLimit,
    ScriptRun,
    is_python,
)
from fileslab.execution.executor import Executor
from fileslab.perturbation.environment import ENVIRONMENT_PERTURBATIONS
from fileslab.perturbation.reruns import Rerun, build_rerun, rerun_environment, rerun_row_orders
from fileslab.perturbation.size_macros import find_size_readers, run_with_perturbed_sizes

# Each size changes by a different amount, up to 2%: several times the variation between builds.
_SIZE_NOISE = [f"x * (1 {sign} (hash(x) % 101) / 5000) {sign} 1" for sign in "+-"]


def run_perturbations(
    executor: Executor, baseline: ScriptRun, limits: Mapping[int, RowLimit]
) -> Iterator[Rerun]:
    """Yield a rerun of the script of `baseline` for each perturbation that may affect it."""
    script = baseline.script
    if is_python(script.path):
        outputs = executor.run_python(script, PYTHONHASHSEED="1", TZ="Asia/Tokyo")
        yield Rerun(PYTHON_OUTPUT_CAUSE, dict(enumerate(outputs)))
        return
    for perturbation in ENVIRONMENT_PERTURBATIONS:
        if perturbation.find_affected_name(script.sql_texts):
            yield from rerun_environment(executor, baseline, limits, perturbation)
    yield from rerun_row_orders(executor, baseline, limits)
    if reader_limits := {
        index: limits.get(index, DEFAULT_ROW_LIMIT) for index in find_size_readers(script)
    }:
        samples = run_with_perturbed_sizes(executor, script, _SIZE_NOISE, reader_limits)
        for noise_index in range(len(_SIZE_NOISE)):
            noisy_outputs = {index: sample[noise_index] for index, sample in samples.items()}
            yield build_rerun(COMPRESSED_SIZE_CAUSE, baseline, noisy_outputs, set())
