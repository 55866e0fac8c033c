"""ONNX Runtime, which only this module imports."""

import os
import re
from typing import Any

import numpy as np

from sv.embedding.catalogue import INSTALL_ADVICE
from sv.errors import SvError

# Earlier ones average the last, partial window of a pooling wrongly, which silently spoils CAM++.
_OLDEST_VERSION = (1, 29)
_FATAL_ONLY = 4  # the runtime's log level; its errors also arrive as exceptions


def _import_runtime() -> Any:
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


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()).rpartition(" : ")[2][:200]


class Graph:
    """An ONNX file, given by its path or its bytes, with one input and one output. Threads may share it."""

    def __init__(self, source: str | bytes) -> None:
        self.source = source
        self._open()
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1 or len(outputs) != 1:
            raise SvError(f"has {len(inputs)} inputs and {len(outputs)} outputs, but a speaker network has one of each")
        self._input_name = inputs[0].name
        self.input_shape: list[int | str | None] = inputs[0].shape
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def _open(self) -> None:
        runtime = _import_runtime()
        options = runtime.SessionOptions()
        # With one thread a call, the result is the same for any --num-threads.
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        # A memory plan is kept for each input length, and recordings have thousands of lengths.
        options.enable_mem_pattern = False
        try:
            self._session = runtime.InferenceSession(self.source, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's classes share no other base
            raise SvError(f"is not an ONNX network that can be run ({_cause(error)})") from None
        self._process = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the session out of a pickle, so that the process which receives it opens its own."""
        return vars(self) | {"_session": None, "_process": None}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self._process != os.getpid():  # a session does not survive a fork
            self._open()
        try:
            return self._session.run(None, {self._input_name: values})[0]
        except Exception as error:
            raise SvError(f"the network fails on {values.shape[1]} frames ({_cause(error)})") from None
