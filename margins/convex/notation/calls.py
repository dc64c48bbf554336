"""The last resort, for what has no notation: cvxpy's name for it, with all its arguments."""

from inspect import Parameter, signature

import cvxpy as cp
import numpy as np

from margins.convex.internals import Concatenate, Elementwise
from margins.convex.notation.terms import Term, call, fenced, form, joined, number, verbatim
from margins.convex.notation.writer import Writer, entry, rule
from margins.convex.trees import Node, constant_value, given_name

_PUBLIC_NAMES = {
    "GeoMean": "geo_mean", "Huber": "huber", "HuberPerspective": "huber", "Pnorm": "pnorm", "Power": "power",
    "Prod": "prod", "Sum": "sum", "Trace": "trace", "Hstack": "hstack", "Vstack": "vstack", "diag_vec": "diag",
    "diag_mat": "diag", "MulExpression": "matmul", "QuadForm": "quad_form", "MatrixFrac": "matrix_frac",
}  # fmt: skip
_LONGEST_LIST = 6


@rule(object)
def as_call(node: Node, writer: Writer, at: str) -> Term:
    name = type(node).__name__.removesuffix("Approx").removesuffix("Atom")
    if isinstance(node, Elementwise):
        return call(_PUBLIC_NAMES.get(name, name), *writer.arguments(node, at), *_settings(node, writer))
    return entry(call(_PUBLIC_NAMES.get(name, name), *map(writer.whole, node.args), *_settings(node, writer)), at)


def _settings(node: Node, writer: Writer) -> list[Term]:
    """What cvxpy copies an atom with, besides its arguments. Those at their defaults are left out."""
    data = node.get_data() or []
    parameters = list(signature(type(node).__init__).parameters.values())[1 + len(node.args) :]
    if len(parameters) < len(data):
        return [setting(value, writer) for value in data]
    found = []
    for parameter, value in zip(parameters, data, strict=False):
        default = parameter.default
        if default is Parameter.empty or parameter.name == "M":
            found.append(setting(value, writer))
        elif parameter.name != "constr_id" and not (isinstance(value, type(default)) and value == default):
            found.append(keyword(parameter.name, setting(value, writer)))
    return found


def keyword(name: str, value: Term) -> Term:
    return form("#=#", "#{=}#", verbatim(name), value)


def setting(value: object, writer: Writer) -> Term:
    if isinstance(value, cp.Constant) and value.size <= _LONGEST_LIST and not given_name(value):
        value = constant_value(value)
    if isinstance(value, cp.Expression):
        return writer.whole(value)
    if value is None or isinstance(value, str | bool | np.bool_):
        return verbatim(str(value))
    if isinstance(value, tuple):
        return fenced(joined(setting(each, writer) for each in value))
    if not np.ndim(value):  # type: ignore[arg-type]
        return number(value)  # type: ignore[arg-type]
    if (array := np.asarray(value, dtype=float)).size > _LONGEST_LIST:
        return writer.whole(cp.Constant(array))
    return fenced(joined(setting(each, writer) for each in array), "[", "]")


@rule(Concatenate)
def _concatenate(node: Node, writer: Writer, at: str) -> Term:
    return entry(call("concatenate", *map(writer.whole, node.args), keyword("axis", setting(node.axis, writer))), at)


@rule(cp.gmatmul)
def _geometric_product(node: Node, writer: Writer, at: str) -> Term:
    return entry(call("gmatmul", writer.whole(node.A), writer.whole(node.args[0])), at)


@rule(type(cp.perspective(cp.Variable(), cp.Variable(nonneg=True))))
def _perspective(node: Node, writer: Writer, at: str) -> Term:
    limit = [] if node.f_recession is None else [keyword("f_recession", writer.whole(node.f_recession))]
    return call("perspective", writer.whole(node.f), writer.whole(node.args[0]), *limit)
