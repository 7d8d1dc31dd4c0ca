"""Compile kernels once, for the types in their annotations, and cache them per user."""

import contextlib
import functools
import hashlib
import re
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
import platformdirs

Params = ParamSpec("Params")
Result = TypeVar("Result")

_PACKAGE_PARENT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(r"^from (faust_sketch\.algorithms\.[\w.]+) import", re.MULTILINE)
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_compilers: list[Callable[[], object]] = []


def kernel(function: Callable[Params, Result]) -> Callable[Params, Result]:
    """Compile a function that Python calls. Annotate arrays with the names in `arrays`."""

    @functools.cache
    def compiled() -> Any:
        dispatcher = numba.njit(**_OPTIONS)(function)
        _enable_cache(dispatcher, Path(function.__code__.co_filename))
        dispatcher.compile(_numba_types(function))
        dispatcher.disable_compile()
        return dispatcher

    @functools.wraps(function)
    def call(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        result: Result = compiled()(*args, **kwargs)
        return result

    _compilers.append(compiled)
    return call


def subkernel(function: Callable[Params, Result]) -> Callable[Params, Result]:
    """Compile a function that only kernels call. It may not allocate arrays.

    It does without reference counting, which would cost more than most of these functions do.
    """
    compiled: Callable[Params, Result] = numba.njit(
        **_OPTIONS, no_cpython_wrapper=True, forceinline=True, _nrt=False
    )(function)
    return compiled


def compile_kernels() -> None:
    """Compile, or load from the cache, every kernel imported so far."""
    for compile_one in _compilers:
        compile_one()


def _numba_types(annotated: Callable[..., object]) -> tuple[Any, ...]:
    """Give the types of a function's arguments, or of a named tuple's fields."""
    hints = typing.get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "_fields"):
        return numba.types.NamedTuple(_numba_types(hint), hint)
    return hint.__metadata__[0] if hasattr(hint, "__metadata__") else _SCALARS[hint]


def _enable_cache(dispatcher: Any, source: Path) -> None:
    # Numba misses edits to a callee in another file, so the folder's name covers those too.
    configured = numba.config.CACHE_DIR
    root = Path(configured or platformdirs.user_cache_dir("faust-sketch"))
    numba.config.CACHE_DIR = str(root / "kernels" / _digest(source))
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile at every start
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = configured


@functools.cache
def _digest(source: Path) -> str:
    """Fingerprint a module together with the algorithms that it imports."""
    text = source.read_text(encoding="utf-8")
    for module in _OWN_IMPORT.findall(text):
        text += _digest(_PACKAGE_PARENT / f"{module.replace('.', '/')}.py")
    return hashlib.sha256(text.encode()).hexdigest()[:16]
