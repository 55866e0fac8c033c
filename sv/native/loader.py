"""Loads compiled kernels without importing Numba, which would cost ten times a short stage's work.

Object code is cached per user, keyed by processor, library versions and source.
"""

import ctypes
import hashlib
import json
import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sv.native import cache

LANES = 16
_SCALARS: dict[str, Any] = {"int": ctypes.c_int64, "float": ctypes.c_double, "None": None}
_loading = threading.Lock()


def round_up(size: int, multiple: int = LANES) -> int:
    return -(-size // multiple) * multiple


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no vector load spans two."""
    size = 1
    for extent in shape:
        size *= extent
    buffer = np.empty(size + LANES, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) % 64 // 4  # type: ignore[arg-type]
    return buffer[start : start + size].reshape(shape)


class Kernels:
    """The @kernel functions of one module, as attributes that take NumPy arrays and release the GIL."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._engine: Any = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        with _loading:
            if self._engine is None:
                self._engine, self._signatures = _load(self._module)
            function = _bind(name, self._engine.get_function_address(f"sv_{name}"), *self._signatures[name])
        function.engine = self._engine  # type: ignore[attr-defined]  # the code lives only as long as its engine
        setattr(self, name, function)
        return function


def _bind(name: str, address: int, result: str, *kinds: str) -> Callable[..., Any]:
    function = ctypes.CFUNCTYPE(_SCALARS[result], *(_SCALARS.get(kind, ctypes.c_void_p) for kind in kinds))(address)
    arrays = [(index, np.dtype(kind)) for index, kind in enumerate(kinds) if kind not in _SCALARS]
    addressof, view = ctypes.addressof, ctypes.c_char.from_buffer

    def call(*arguments: Any) -> Any:
        raw = list(arguments)
        for index, dtype in arrays:
            array = raw[index]
            flags = array.flags
            if array.dtype != dtype or not flags.c_contiguous:
                raise TypeError(f"argument {index} of {name} must be a contiguous {dtype} array")
            # from_buffer is three times as fast as .ctypes, but needs memory that it could write to.
            raw[index] = addressof(view(array)) if flags.writeable and array.size else array.ctypes.data
        return function(*raw)

    return call


def host_processor() -> tuple[str, str]:
    """Return this processor's name and its instruction sets, as LLVM spells them."""
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _load(module: str) -> tuple[Any, dict[str, list[str]]]:
    import llvmlite
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    chosen = os.environ.get("NUMBA_CPU_NAME")
    cpu, features = (chosen, "") if chosen else host_processor()
    triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3, jit=True)

    here = Path(__file__).parent
    numba = Path(find_spec("numba").origin).parent  # type: ignore[union-attr, arg-type]
    sources = [here.parents[1] / f"{module.replace('.', '/')}.py", *sorted(here.glob("*.py")), numba / "_version.py"]
    key = hashlib.sha256(f"{triple} {cpu} {features} {llvmlite.__version__}".encode())
    for source in sources:
        key.update(source.read_bytes())
    name = f"{module}-{key.hexdigest()[:24]}"

    entry = bytes(cache.fetch(name) or b"")
    if not entry:
        from sv.native.compiler import compile_module

        signatures, code = compile_module(module, machine)
        entry = json.dumps(signatures).encode() + b"\n" + code
        cache.store(name, entry)
    header, code = entry.split(b"\n", 1)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, json.loads(header)
