"""A model's w, and the term that keeps it from taking a kernel."""

import cvxpy as cp

from margins.convex.trees import Node
from margins.learning.formulation import Formulation
from margins.learning.roles import kernel_obstacle, roles_of


def normal_of(f: Formulation) -> cp.Variable | None:
    return roles.w if (roles := roles_of(f)) else None


def obstacle(f: Formulation) -> Node | None:
    return kernel_obstacle(f)
