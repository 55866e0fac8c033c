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
    """Return the least multiple of `multiple` that is at least `size`."""
    return -(-size // multiple) * multiple


def pad_columns(values: np.ndarray) -> np.ndarray:
    """Return a float32 copy whose last axis is filled up with zeros to a multiple of LANES."""
    padded = np.zeros((*values.shape[:-1], round_up(values.shape[-1])), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded


def aligned(*shape: int) -> np.ndarray:
    """Return an uninitialised float32 array that starts on a cache line, so that no vector load spans two."""
    size = 1
    for extent in shape:
        size *= extent
    buffer = np.empty(size + LANES, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) % 64 // 4  # type: ignore[arg-type]
    return buffer[start : start + size].reshape(shape)


class Kernels:
    """Each @kernel function of one module is an attribute here, which takes NumPy arrays and releases the GIL.

    Arguments may be given by name, but only in the kernel's own order, so that naming them costs next to nothing.
    """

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
        function = _bind(name, address, self._signatures[name], settings)
        # The code lives only as long as its engine, and the settings' addresses only as long as their arrays.
        function.keeps = (self._engine, settings)  # type: ignore[attr-defined]
        return function


def _bind(name: str, address: int, signature: dict[str, str], settings: dict[str, Any]) -> Callable[..., Any]:
    """Return a function that calls the code at `address` with the settings, and then with its own arguments.

    `signature` maps each argument's name, and lastly "return", to a key of _SCALARS or to an array's dtype.
    """
    *names, _ = signature
    *kinds, result = signature.values()
    function = ctypes.CFUNCTYPE(_SCALARS[result], *(_SCALARS.get(kind, ctypes.c_void_p) for kind in kinds))(address)
    addressof = ctypes.addressof
    view = ctypes.c_char.from_buffer
    usage = f"the arguments of {name} are {', '.join(names)}"

    def arrays_among(own_kinds: list[str]) -> list[tuple[int, np.dtype]]:
        return [(index, np.dtype(kind)) for index, kind in enumerate(own_kinds) if kind not in _SCALARS]

    def with_addresses(raw: list[Any], arrays: list[tuple[int, np.dtype]]) -> list[Any]:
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

    if list(settings) != names[: len(settings)]:
        raise TypeError(usage)
    fixed = with_addresses(list(settings.values()), arrays_among(kinds[: len(settings)]))
    free_arrays = arrays_among(kinds[len(settings) :])

    def call(*unnamed: Any, **named: Any) -> Any:
        if named and list(named) != names[len(fixed) + len(unnamed) :]:
            raise TypeError(usage)
        return function(*fixed, *with_addresses([*unnamed, *named.values()], free_arrays))

    return call


def host_processor() -> tuple[str, str]:
    """Return this processor's name and its instruction sets, as LLVM spells them."""
    import llvmlite.binding as llvm

    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _load(module: str) -> tuple[Any, dict[str, dict[str, str]]]:
    """Return an engine that holds a module's object code, and its kernels' signatures."""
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

    def compile_entry() -> bytes:
        from sv.native.compiler import compile_module

        signatures, code = compile_module(module, machine)
        return json.dumps(signatures).encode() + b"\n" + code

    entry = cache.fetch_or_make(f"{module}-{key.hexdigest()[:24]}", compile_entry)
    header, code = bytes(entry).split(b"\n", 1)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, json.loads(header)
