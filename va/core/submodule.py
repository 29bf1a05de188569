"""Importing one module of a library whose package imports much more than is needed."""

import importlib.machinery
import importlib.util
from types import ModuleType


def import_alone(package: str, module: str) -> ModuleType:
    """A private copy of the module, made without running the package's `__init__`."""
    found = importlib.util.find_spec(package)
    folders = found.submodule_search_locations if found else []
    spec = importlib.machinery.PathFinder.find_spec(f"{package}.{module}", folders)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named '{package}.{module}'")
    spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
    return loaded
