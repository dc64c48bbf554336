"""Everything that the package takes from inside cvxpy, beyond the names that `cvxpy` itself exports."""

import cvxpy as cp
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
from cvxpy.atoms.affine.wraps import Wrap, nonneg_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero
from cvxpy.expressions.leaf import Leaf
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.reductions.solution import Solution as CvxpySolution
from cvxpy.reductions.solution import failure_solution
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

HuberAtom = type(cp.huber(0))
__all__ = [
    "AddExpression",
    "AffAtom",
    "Atom",
    "BinaryOperator",
    "CANON_METHODS",
    "CLARABEL",
    "Concatenate",
    "CvxpySolution",
    "DivExpression",
    "Elementwise",
    "Equality",
    "Hstack",
    "HuberAtom",
    "ID_COUNTER",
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
    "Sum",
    "SuppFuncAtom",
    "Vstack",
    "Wrap",
    "Zero",
    "diag_mat",
    "diag_vec",
    "failure_solution",
    "index",
    "indicator",
    "nonneg_wrap",
    "quad_over_lin",
    "special_index",
]
