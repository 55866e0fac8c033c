"""ONNX Runtime, which only this module imports."""

import os
import re
from typing import Any

from sv.embedding.catalogue import INSTALL_ADVICE
from sv.errors import SvError

# Earlier ones average the last, partial window of a pooling wrongly, which silently spoils CAM++.
_OLDEST_VERSION = (1, 29)
_FATAL_ONLY = 4  # the runtime's log level; its errors also arrive as exceptions


def import_runtime() -> Any:
    """Return the module onnxruntime, if it is installed in a version that can be trusted."""
    # Its official builds otherwise keep a device ID and report to their maker, from the moment they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise SvError(INSTALL_ADVICE) from None
    if tuple(map(int, re.findall(r"\d+", onnxruntime.__version__)[:2])) < _OLDEST_VERSION:
        raise SvError(f"onnxruntime {onnxruntime.__version__} gives wrong answers; {INSTALL_ADVICE}")
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    return onnxruntime


def cause(error: Exception) -> str:
    """Return the gist of one of the runtime's errors, on one line."""
    return " ".join(str(error).split()).rpartition(" : ")[2][:200]


def open_session(source: str | bytes, optimise: str = "ORT_ENABLE_ALL", save_as: str = "") -> Any:
    """Open an ONNX file, given by its path or its bytes.

    `optimise` names one of the runtime's levels. The graph that results is written to `save_as`, if that is given.
    """
    runtime = import_runtime()
    options = runtime.SessionOptions()
    # With one thread a call, the result is the same for any --num-threads.
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    # A memory plan is kept for each input length, and recordings have thousands of lengths.
    options.enable_mem_pattern = False
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, optimise)
    options.optimized_model_filepath = save_as
    try:
        return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # the runtime's classes share no other base
        raise SvError(f"is not an ONNX network that can be run ({cause(error)})") from None
