"""Turns a module's @kernel functions into object code that needs neither Numba nor Python to run.

A kernel takes raw pointers and scalars, allocates nothing and raises nothing. Its caller owns all sizes.
"""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import llvmlite.binding as llvm
import numba
from numba import types

Function = TypeVar("Function", bound=Callable[..., Any])

Floats = Annotated[Any, "float32"]
Doubles = Annotated[Any, "float64"]
Bytes = Annotated[Any, "uint8"]
Shorts = Annotated[Any, "int16"]
Ints = Annotated[Any, "int32"]
Longs = Annotated[Any, "int64"]

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}
_DEBUG_SETTINGS = ("DISABLE_JIT", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")
_SCALARS = {"int": types.int64, "float": types.float64, "None": types.void}


def kernel(function: Function) -> Function:
    """Export a function to sv.native.loader.Kernels."""
    function.is_kernel = True  # type: ignore[attr-defined]
    return function


def inline(function: Function) -> Function:
    """Make a function a helper that kernels can call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def _kind(annotation: Any) -> str:
    return (
        annotation.__metadata__[0] if hasattr(annotation, "__metadata__") else getattr(annotation, "__name__", "None")
    )


@contextmanager
def _numba_defaults() -> Iterator[None]:
    """Set aside the user's settings for debugging their own Numba code. Kernels cannot run as Python, or raise."""
    numba.config.reload_config()
    users = {name: getattr(numba.config, name) for name in _DEBUG_SETTINGS}
    vars(numba.config).update(dict.fromkeys(users, 0))
    try:
        yield
    finally:
        vars(numba.config).update(users)


@_numba_defaults()
def compile_module(name: str, machine: Any) -> tuple[dict[str, dict[str, str]], bytes]:
    """Return each kernel's kinds of argument and of "return" by name, and an object file that defines sv_<kernel>."""
    signatures = {}
    linked = llvm.parse_assembly("")
    linked.triple = machine.triple
    linked.data_layout = str(machine.target_data)
    for function in list(vars(importlib.import_module(name)).values()):
        if not getattr(function, "is_kernel", False):
            continue
        signatures[function.__name__] = {name: _kind(each) for name, each in function.__annotations__.items()}
        *kinds, result = signatures[function.__name__].values()
        arguments = [_SCALARS.get(kind) or types.CPointer(getattr(types, kind)) for kind in kinds]
        compiled = numba.cfunc(_SCALARS[result](*arguments), **_OPTIONS)(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        for symbol in (*module.functions, *module.global_variables):
            if symbol.name == compiled.native_name:
                symbol.name = f"sv_{function.__name__}"
            elif not symbol.is_declaration:
                symbol.linkage = "internal"
        linked.link_in(module)

    # With the bodies private, LLVM sees that none can fail, and drops Numba's calls into Python for reporting errors.
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(linked, builder)
    needed = [
        f.name for f in linked.functions if f.is_declaration and f.name.lower().startswith(("numba", "nrt", "py"))
    ]
    if needed:
        raise RuntimeError(f"a kernel in {name} can raise or allocate: it needs {needed}")
    return signatures, machine.emit_object(linked)
