"""Running an ONNX file, in the fastest form that gives its own answers."""

import hashlib
import os
from io import BytesIO
from typing import Any

import numpy as np

from sv.embedding.catalogue import INSTALL_ADVICE
from sv.embedding.prepared import Prepared, entry_name
from sv.embedding.session import cause, open_session
from sv.errors import SvError
from sv.native import cache


def _prepared_entry(source: str | bytes) -> bytes:
    """Return the cache's entry for an ONNX file, which is empty if the file has to run as it is."""
    try:
        from sv.embedding.rewrite.choice import prepare  # only now, since onnx is slow to import
    except ImportError:
        raise SvError(INSTALL_ADVICE) from None
    prepared = prepare(source)
    return prepared.encode() if prepared else b""


class Graph:
    """A graph runs an ONNX file with one input and one output, given by its path or its bytes. Threads may share it."""

    def __init__(self, source: str | bytes) -> None:
        self.source = source
        self._open()
        inputs = [each for each in self._session.get_inputs() if each.name not in self._weights]
        outputs = self._session.get_outputs()
        if len(inputs) != 1 or len(outputs) != 1:
            raise SvError(f"has {len(inputs)} inputs and {len(outputs)} outputs, but a speaker network has one of each")
        self._input_name = inputs[0].name
        self.input_shape: list[int | str | None] = inputs[0].shape
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def _open(self) -> None:
        self._entry_name = entry_name(self.source)
        entry = cache.fetch_or_make(self._entry_name, lambda: _prepared_entry(self.source))
        prepared = Prepared.decode(memoryview(entry)) if entry else None
        self._is_prepared = prepared is not None
        self._session = prepared.open() if prepared else open_session(self.source)
        self._weights = prepared.weights if prepared else {}
        self._process = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the session out of a pickle, so that the process which receives it opens its own."""
        return vars(self) | {"_session": None, "_weights": None, "_process": None}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return the output for (1, frames, bands) features."""
        if self._process != os.getpid():  # a session does not survive a fork
            self._open()
        try:
            return self._session.run(None, {self._input_name: values, **self._weights})[0]
        except Exception as error:
            raise SvError(f"the network fails on {values.shape[1]} frames ({cause(error)})") from None

    def recall(self, values: np.ndarray) -> np.ndarray:
        """Do as a call does, for a fixed input whose output is worth keeping in the cache beside the graph."""
        if not self._is_prepared:
            return self(values)

        def encoded_output() -> bytes:
            file = BytesIO()
            np.save(file, self(values))
            return file.getvalue()

        name = f"{self._entry_name}-{hashlib.sha256(values.tobytes()).hexdigest()[:24]}"
        return np.load(BytesIO(cache.fetch_or_make(name, encoded_output)))
