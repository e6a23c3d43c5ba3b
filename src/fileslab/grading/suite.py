"""An exercise's suite: batches of generated instances, with the solution's results on them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from fileslab.generation.batch_evaluator import Fingerprint
from fileslab.generation.mutation_targets import MutationTargets
from fileslab.generation.sampling import Strategy, generate_instances
from fileslab.grading import suite_cache
from fileslab.inference.data_model import DataModel
from fileslab.inference.instance import Instance
from fileslab.inference.relaxations import ConstraintRelaxations

type RuleFilter = Callable[[list[Instance]], list[Instance]]
"""Returns those of its instances that satisfy the author's rules."""
_MAX_RULE_ROUNDS = 4


class BatchSize(NamedTuple):
    conservative: int
    speculative: int


class InstanceBatch:
    """Instances that are generated on first use. The conservative ones come first."""

    def __init__(
        self,
        name: str,
        size: BatchSize,
        strategy: Strategy,
        model: DataModel,
        features: ConstraintRelaxations,
        filter_by_rules: RuleFilter,
        content_key: str | None,
    ) -> None:
        """`name` is the random seed. With `content_key`, the instances are cached on disk."""
        self.name, self.strategy, self._size = name, strategy, size
        self._model, self._features = model, features
        self._filter_by_rules, self._content_key = filter_by_rules, content_key
        self.fingerprints: dict[str, list[Fingerprint] | None] = {}
        """The results of the queries that every answer needs, by their SQL."""

    @cached_property
    def instances(self) -> Sequence[Instance]:
        if self._content_key is None:
            return list(self._generate())
        key, relations = (
            f"{self._content_key} {self.name}",
            list(self._model.real_instances[0].rows),
        )
        if (instances := suite_cache.load_instances(key, relations)) is None:
            suite_cache.store_instances(key, instances := list(self._generate()))
        return instances

    def _generate(self) -> Iterator[Instance]:
        """Yield the instances. Those that violate a rule are replaced, so a rule costs none."""
        for is_conservative, count in zip((True, False), self._size, strict=True):
            targets = MutationTargets(self._model, self._features, is_conservative=is_conservative)
            streams = [
                generate_instances(self._model, targets, f"{self.name} {is_conservative}", strategy)
                for strategy in (self.strategy, Strategy.WHOLE)
            ]
            valid: list[Instance] = []
            for round_index in range(_MAX_RULE_ROUNDS):
                if (missing_count := count - len(valid)) <= (count // 4 if round_index else 0):
                    break
                needs_more_rows = round_index and len(valid) < round_index * count // 4
                stream = streams[1] if needs_more_rows else streams[0]
                valid += self._filter_by_rules(list(islice(stream, missing_count)))
            yield from valid
