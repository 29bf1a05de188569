"""The rules of the source tree that the import contracts do not cover."""

import ast
import graphlib
from collections import defaultdict

import grimp

from tests.support.programs import ROOT
from tests.support.sources import PACKAGES, SOURCES


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph(*PACKAGES, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # its error names the cycle
    assert order.index("va.core.errors") < order.index("va.nursery_tree")


def public_classes():
    for path in SOURCES:
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                yield path.relative_to(ROOT).as_posix(), node


def test_no_two_public_classes_share_a_name():
    places = defaultdict(list)
    for path, node in public_classes():
        places[node.name].append(path)
    assert places["Session"] == ["va/pty_runtime/session.py"]
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_every_public_class_says_what_it_is():
    silent = [(path, node.name) for path, node in public_classes() if not ast.get_docstring(node)]
    assert silent == []
