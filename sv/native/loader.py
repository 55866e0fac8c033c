"""Loads compiled kernels without importing Numba, which would cost ten times a short stage's work.

Object code is cached per user, keyed by processor, library versions and source.
"""

import ctypes
import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable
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
        setattr(self, name, function := self.with_settings(name))
        return function

    def with_settings(self, name: str, /, **settings: Any) -> Callable[..., Any]:
        """Return a kernel whose first arguments are fixed, by name and in order. They are converted only once."""
        with _loading:
            if self._engine is None:
                self._engine, self._signatures = _load(self._module)
            address = self._engine.get_function_address(f"sv_{name}")
        *names, _ = self._signatures[name]
        if names[: len(settings)] != list(settings):
            raise TypeError(f"the arguments of {name} are {', '.join(names)}")
        function = _bind(name, address, list(self._signatures[name].values()), list(settings.values()))
        # The code lives only as long as its engine, and the settings' addresses only as long as their arrays.
        function.keeps = (self._engine, settings)  # type: ignore[attr-defined]
        return function


def _bind(name: str, address: int, signature: list[str], settings: list[Any]) -> Callable[..., Any]:
    *kinds, result = signature
    function = ctypes.CFUNCTYPE(_SCALARS[result], *(_SCALARS.get(kind, ctypes.c_void_p) for kind in kinds))(address)
    addressof = ctypes.addressof
    view = ctypes.c_char.from_buffer

    def arrays_among(own_kinds: list[str]) -> list[tuple[int, np.dtype]]:
        return [(index, np.dtype(kind)) for index, kind in enumerate(own_kinds) if kind not in _SCALARS]

    def with_addresses(arguments: Iterable[Any], arrays: list[tuple[int, np.dtype]]) -> list[Any]:
        raw = list(arguments)
        for index, dtype in arrays:
            array = raw[index]
            try:
                # This is three times as fast as .ctypes, but needs contiguous memory that it could write to.
                raw[index] = addressof(view(array))
            except (TypeError, ValueError):
                raw[index] = array.ctypes.data if array.flags.c_contiguous else None
            if array.dtype != dtype or raw[index] is None:
                raise TypeError(f"argument {index} of {name} must be a contiguous {dtype} array")
        return raw

    fixed = with_addresses(settings, arrays_among(kinds[: len(settings)]))
    arrays = arrays_among(kinds[len(settings) :])
    return lambda *arguments: function(*fixed, *with_addresses(arguments, arrays))


def host_processor() -> tuple[str, str]:
    """Return this processor's name and its instruction sets, as LLVM spells them."""
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _load(module: str) -> tuple[Any, dict[str, dict[str, str]]]:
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
