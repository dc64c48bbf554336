"""The rules of docs/contributing.md that a program can check."""

import ast
from graphlib import CycleError, TopologicalSorter
from inspect import ismodule

import cvxpy as cp
import pytest
from support import ROOT

from margins.convex.trees import given_name

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in (ROOT / "margins").rglob("*.py")
}


def imported(tree):
    """The full name of everything that a module imports, inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_used(tree):
    return {name if name in SOURCES else name.rpartition(".")[0] for name in imported(tree)} & SOURCES.keys()


def is_private(name):
    return name.startswith("_") and not name.endswith("_")


def foreign_private_names(tree):
    """Underscored names that the module imports, or reads from an object without defining them itself."""
    nodes = list(ast.walk(tree))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    for node in nodes:
        if isinstance(getattr(node, "ctx", None), ast.Store):
            own.add(getattr(node, "id", None) or getattr(node, "attr", None))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)} - own
    return sorted(filter(is_private, used | {part for name in imported(tree) for part in name.split(".")}))


def deep_imports(tree):
    """What a module imports from one of cvxpy's own modules, and not from `cvxpy` itself."""
    names = [name for name in imported(tree) if name.startswith("cvxpy.")]
    return [name for name in names if name.count(".") > 1 or ismodule(getattr(cp, name.split(".")[1]))]


def require_no_circle(graph):
    TopologicalSorter({name: others - {name} for name, others in graph.items()}).prepare()


def test_neither_modules_nor_packages_import_each_other_in_a_circle():
    graph = {name: modules_used(tree) for name, tree in SOURCES.items()}
    require_no_circle(graph)
    packages = {}
    for name, others in graph.items():
        packages.setdefault(tuple(name.split(".")[:2]), set()).update(tuple(each.split(".")[:2]) for each in others)
    require_no_circle(packages)


def test_no_module_uses_anothers_private_names():
    """With one exception: cvxpy's Constant.name() formats all the numbers of a constant that has no name."""
    used = {name: found for name, tree in SOURCES.items() if (found := foreign_private_names(tree))}
    assert used == {"margins.convex.trees": ["_name"]}


def test_only_one_module_imports_from_inside_cvxpy():
    assert [name for name, tree in SOURCES.items() if deep_imports(tree)] == ["margins.convex.internals"]


def test_cvxpy_keeps_the_name_of_a_constant_where_it_is_read():
    assert [given_name(cp.Constant(1.0, name=name)) for name in ("cost", None)] == ["cost", None]


def test_what_is_not_imported():
    for module, tree in SOURCES.items():
        banned = ("sklearn.svm", "cvxpy") if module.startswith("margins.kernels") else ("sklearn.svm",)
        assert not [name for name in imported(tree) if name.startswith(banned)], module


def test_the_convex_core_stands_alone_and_the_engine_sees_no_model():
    allowed = {"convex": {"convex", "errors"}, "engine": {"engine", "convex", "errors", "inputs", "kernels"}}
    for module, tree in SOURCES.items():
        if (package := [*module.split("."), ""][1]) in allowed:
            used = {name.split(".")[1] for name in modules_used(tree) if "." in name}
            assert used <= allowed[package], module


def test_the_checks_find_faults():
    assert foreign_private_names(ast.parse("from a import _b\nc._d\nself._e = 1\nself._e")) == ["_b", "_d"]
    source = "import cvxpy.atoms\nfrom cvxpy import SOC, settings\nfrom cvxpy.atoms.atom import Atom"
    assert deep_imports(ast.parse(source)) == ["cvxpy.atoms", "cvxpy.settings", "cvxpy.atoms.atom.Atom"]
    with pytest.raises(CycleError):
        require_no_circle({"a": {"b"}, "b": {"a"}})
