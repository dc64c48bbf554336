"""What a stated problem holds: cvxpy's objects by name."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NoReturn, TypeAlias

import cvxpy as cp

from margins.convex.trees import is_named

Setting: TypeAlias = float | cp.Parameter


class Constraints(Mapping[str, cp.Constraint]):
    """Constraints by name. They are read-only, because an edit in place would not reach the cvxpy problem."""

    def __init__(self, named: Mapping[str, cp.Constraint]) -> None:
        self._named = dict(named)

    def __getitem__(self, key: str) -> cp.Constraint:
        return self._named[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return repr(self._named)

    def __setitem__(self, *_: object) -> NoReturn:
        raise TypeError(
            "A formulation's constraints cannot be changed in place. To add one, use f.subject_to(…). For any other "
            'change, state a new one: Formulation("mine", f.objective, {"margin": f.constraints["margin"], …}).'
        )

    __delitem__ = __setitem__


@dataclass(frozen=True, eq=False)
class Provenance:
    """What the notation needs to know of a problem that was derived from a `source`, whose letters it keeps.

    `origins` says, by key, where a constraint came from: a label, a variable, an atom, or a variable and one of its
    attributes. `loops` pairs a line that has an index with the constraints, or the objective, that it stands for.
    """

    source: "Statement | None" = None
    origins: Mapping[str, Any] = field(default_factory=dict)
    loops: tuple[tuple[Any, tuple[Any, ...]], ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """A named problem with named constraints. The notation is written from these.

    `blocks` names parts of a variable, and `added` lists the constraints that came from `subject_to`. `names` has
    the names that arrays, variables and parameters have in the user's program.
    """

    name: str
    objective: cp.Minimize | cp.Maximize
    constraints: Mapping[str, cp.Constraint] = field(default_factory=dict)
    _: KW_ONLY
    blocks: dict[str, cp.Expression] = field(default_factory=dict)
    added: tuple[str, ...] = ()
    names: Mapping[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    problem: cp.Problem = field(init=False)

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The variables by name, and for the quadratic form the two blocks of β."""
        called = {
            name: leaf for name, leaf in self.names.items() if isinstance(leaf, cp.Variable) and not is_named(leaf)
        }
        return called | {variable.name(): variable for variable in self.problem.variables()} | self.blocks


def value_of(setting: Setting | None) -> float | None:
    """A budget or cost as a number; None also for a Parameter that has no value yet."""
    value = setting.value if isinstance(setting, cp.Expression) else setting
    return None if value is None else float(value)
