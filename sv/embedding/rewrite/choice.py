"""Choosing the fastest form of a network that still gives the file's own answers.

Exports differ in their nodes, and a rewrite may misread one. So none is trusted: each is run beside the file itself.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from sv.embedding.prepared import Prepared
from sv.embedding.rewrite.planar import work_on_images
from sv.embedding.rewrite.segments import work_on_segments
from sv.embedding.session import open_session

Rewrite = Callable[[onnx.ModelProto], None]

PLANS: tuple[tuple[Rewrite, ...], ...] = ((work_on_segments, work_on_images), (work_on_images,), ())  # fastest first
# These end within CAM++'s first window of pooling, with a later one and partway through one. Between them they also
# leave every remainder of a stride of 2, 3 or 4.
_TRIAL_FRAMES = (38, 400, 501, 619)
_TOLERANCE = 2e-5  # of the answer's largest value; rounding alone gives a twentieth of that
_LARGE_BYTES = 1 << 15  # a smaller tensor costs more to pass in each run than to parse once


def _optimised(source: str | bytes, level: str) -> onnx.ModelProto:
    with TemporaryDirectory(prefix="sv-") as folder:
        path = os.path.join(folder, "graph.onnx")
        open_session(source, level, save_as=path)
        return onnx.load(path)


def _with_weights_apart(model: onnx.ModelProto) -> Prepared:
    """Make inputs of the large kernels of convolutions. The runtime would repack other layers' weights in each run."""
    graph = model.graph
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "FusedConv")}
    weights = {}
    for tensor in list(graph.initializer):
        if tensor.name in kernels and tensor.data_type == tensor.FLOAT and len(tensor.raw_data) > _LARGE_BYTES:
            weights[tensor.name] = numpy_helper.to_array(tensor)
            graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.FLOAT, tensor.dims))
            graph.initializer.remove(tensor)
    return Prepared(model.SerializeToString(), weights)


def _rewritten(source: str | bytes, plan: Sequence[Rewrite]) -> Prepared:
    # The runtime first folds constants and normalisations, which makes different exports more alike.
    model = _optimised(source, "ORT_ENABLE_BASIC")
    for rewrite in plan:
        rewrite(model)
    return _with_weights_apart(_optimised(model.SerializeToString(), "ORT_ENABLE_ALL"))


def _answers(session: Any, weights: dict[str, np.ndarray]) -> np.ndarray:
    features = session.get_inputs()[0]
    noise = np.random.default_rng(0).standard_normal((1, max(_TRIAL_FRAMES), features.shape[2]), np.float32)
    # Noise whose level drifts, so that a segment's mean cannot pass for another's.
    noise *= np.linspace(0.5, 3, max(_TRIAL_FRAMES), dtype=np.float32)[:, None]
    return np.array([session.run(None, {features.name: noise[:, :count], **weights})[0] for count in _TRIAL_FRAMES])


def _is_self_contained(source: str | bytes) -> bool:
    """Tell whether all the weights are in the file, so that its digest tells when they change."""
    model = onnx.load_from_string(source) if isinstance(source, bytes) else onnx.load(source, "protobuf", False)
    return not any(tensor.external_data for tensor in model.graph.initializer)


def prepare(source: str | bytes) -> Prepared | None:
    """Return the fastest true form of an ONNX file, given by its path or its bytes, or None to run it as it is."""
    # Whatever is wrong with the file itself is reported when it is run. The runtime's errors share no other base.
    with suppress(Exception):
        if not _is_self_contained(source):
            return None
        expected = _answers(open_session(source), {})
        for plan in PLANS:
            with suppress(Exception):
                prepared = _rewritten(source, plan)
                answers = _answers(prepared.open(), prepared.weights)
                np.testing.assert_allclose(answers, expected, 0, _TOLERANCE * abs(expected).max(), strict=True)
                return prepared
    return None
