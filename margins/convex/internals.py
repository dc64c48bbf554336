"""Everything that the package takes from inside cvxpy, beyond what `cvxpy` itself exports and documents.

A new release of cvxpy may change any of this, so no other module reaches inside it. There are three parts: the classes
that expression trees are made of; the cone program that cvxpy compiles for Clarabel; and the state that it keeps in a
problem. tests/unit/test_internals.py has a test of each thing that is assumed here.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator, DivExpression, MulExpression
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.affine.wraps import Wrap, nonneg_wrap, nonpos_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from cvxpy.constraints.cones import Cone
from cvxpy.expressions.leaf import Leaf
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.solution import Solution as CvxpySolution
from cvxpy.reductions.solution import failure_solution
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS
from cvxpy.settings import EXTRA_STATS, INF_OR_UNB, INFEASIBLE_OR_UNBOUNDED, SOLUTION_PRESENT
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

# The names that other modules take from here as they are.
__all__ = [
    "AddExpression",
    "AffAtom",
    "Atom",
    "BinaryOperator",
    "CANON_METHODS",
    "Concatenate",
    "Cone",
    "DivExpression",
    "Elementwise",
    "Equality",
    "Hstack",
    "INFEASIBLE_OR_UNBOUNDED",
    "INF_OR_UNB",
    "INSTALLED_MI_SOLVERS",
    "Inequality",
    "Leaf",
    "MulExpression",
    "NegExpression",
    "NonNeg",
    "NonPos",
    "PartialProblem",
    "Promote",
    "QuadForm",
    "SOLUTION_PRESENT",
    "Sum",
    "SuppFuncAtom",
    "Vstack",
    "Wrap",
    "Zero",
    "diag_mat",
    "diag_vec",
    "index",
    "indicator",
    "nonneg_wrap",
    "nonpos_wrap",
    "quad_over_lin",
    "special_index",
]

# Before cvxpy 1.10 the Huber atom's class had another name, and there was no rotated cone.
HuberAtom: Any = type(cp.huber(0))
RSOC: Any = getattr(cp, "RSOC", type("RSOC", (), {}))


class _ClarabelWithIntegers(CLARABEL):
    """A target that has cvxpy compile an integer problem to Clarabel's form too, so that there is one form to check."""

    MIP_CAPABLE = True
    MI_SUPPORTED_CONSTRAINTS = CLARABEL.SUPPORTED_CONSTRAINTS

    def name(self) -> str:
        return "CLARABEL_FORMAT"


class ClarabelForm:
    """A problem as cvxpy compiles it for Clarabel: minimise ½xᵀPx + c·x + offset, with b − Ax in the cones.

    The rows come in the order zero, nonnegative, second-order, semidefinite, exponential, power. `dimensions` is
    cvxpy's count of each, and `constraint_sizes` has the number of rows of each compiled constraint.
    `variable_starts` has the first column of each compiled variable. The boolean columns are among the integer ones.
    """

    def __init__(self, problem: cp.Problem, has_integers: bool) -> None:
        target = _ClarabelWithIntegers() if has_integers else cp.CLARABEL
        with np.errstate(invalid="ignore"):  # cvxpy multiplies infinite bounds by 0
            compiled = partial(problem.get_problem_data, target, ignore_dpp=True)
            try:
                data, self._chain, self._inverse = compiled(solver_opts={})
            except NotImplementedError:  # some quadratic objectives compile only to cones, as quad_form(cumsum(x), P)
                data, self._chain, self._inverse = compiled(solver_opts={"use_quad_obj": False})
        self.c = np.asarray(data["c"], dtype=float)
        self.P = sp.csr_array(data.get("P", (len(self.c), len(self.c))), dtype=float)
        self.offset = float(np.sum(self._inverse[-1]["offset"]))
        self.A = sp.csr_array(data["A"])
        self.b = np.asarray(data["b"], dtype=float)
        self.dimensions = data["dims"]

        stacked = data["param_prob"]
        self.constraint_sizes = [constraint.size for constraint in stacked.constraints]
        self.variable_starts = np.unique(list(stacked.var_id_to_col.values()))
        self.boolean_columns = np.ravel(stacked.x.boolean_idx).astype(np.intp)
        self.integer_columns = np.union1d(self.boolean_columns, np.ravel(stacked.x.integer_idx)).astype(np.intp)

    def solve(self, data: Mapping[str, Any], equations: int, inequalities: int, options: dict[str, Any]) -> Any:
        """Clarabel's own reply for other `data` (P, c, A and b), with these numbers of linear rows and the same cones.

        Raises cvxpy's SolverError if Clarabel breaks down.
        """
        dimensions = copy(self.dimensions)
        dimensions.zero, dimensions.nonneg = equations, inequalities
        try:
            # With no cache, the user's problem keeps no solver object, and so it can still be pickled.
            return self._chain.solver.solve_via_data({**data, "dims": dimensions}, False, False, options, None)
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # Rust's; it is no Exception, and cannot be imported
                raise cp.SolverError(str(error)) from None
            raise

    def invert(self, x: Any, z: Any) -> CvxpySolution:
        """Columns x and multipliers z as cvxpy's record of an answer, by the ids of the stated objects.

        cvxpy takes an answer back only from a solver, so they are dressed as Clarabel's reply.
        """
        reply = SimpleNamespace(status="Solved", x=x, z=z, obj_val=0.0, solve_time=0.0, iterations=0)
        return self._chain.invert(reply, self._inverse)


def shaped_multiplier(constraint: cp.Constraint, raw: Any) -> Any:
    """An entry of an answer's `dual_vars`, as `dual_value` would show it. cvxpy shapes it only as it stores it."""
    spare = constraint.copy()
    spare.save_dual_value(raw)
    return spare.dual_value


def integer_bound(problem: cp.Problem) -> float:
    """The bound on the optimum that SCIP's or HiGHS's search has proved, without the offset. Otherwise NaN."""
    report = problem.solution.attr.get(EXTRA_STATS)
    if isinstance(report, dict) and "model" in report:
        return float(report["model"].getDualbound())
    return float(getattr(report, "mip_dual_bound", np.nan))


def leave_answer(
    problem: cp.Problem, value: float, values: Mapping[int, Any], multipliers: Mapping[int, Any], is_certified: bool
) -> None:
    """Put an answer into a problem, as its own `solve` would. The mappings go by a variable's or constraint's id."""
    status = cp.OPTIMAL if is_certified else cp.OPTIMAL_INACCURATE
    problem.unpack(CvxpySolution(status, value, values, multipliers, {}))
    problem._value = value  # `unpack` evaluates the objective again, and some atoms' values have the wrong shape


def leave_no_answer(problem: cp.Problem, status: str = INFEASIBLE_OR_UNBOUNDED) -> None:
    """Clear a problem's values and multipliers, so that an earlier answer cannot pass for the latest."""
    problem.unpack(failure_solution(status))


def adopt_copied_nodes(nodes: Iterable[Any]) -> None:
    """Make the nodes of an unpickled or deep-copied problem safe to use in this process.

    cvxpy tells variables apart by number. Those from another process must not meet new ones of the same number, and a
    deep copy, which is renumbered, must forget what was cached under the old numbers.
    """
    for node in nodes:
        ID_COUNTER.count = max(ID_COUNTER.count, getattr(node, "id", 0) + 1)
        for cached in [name for name in vars(node) if name.endswith("canonical_form")]:
            delattr(node, cached)
