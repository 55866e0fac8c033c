"""A toy speaker network: a random projection of how much each band varies. The tests need no download for it."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

METADATA = {
    "3d-speaker": {"framework": "3d-speaker", "normalize_samples": "1", "feature_normalize_type": "global-mean"},
    "wespeaker": {"framework": "wespeaker", "normalize_samples": "0", "sample_rate": "16000"},
}


def projection(seed):
    matrix = np.random.default_rng(seed).normal(size=(80, 24))
    return (matrix - matrix.mean(axis=0)).astype("f4")


def toy_answer(features, seed=0):
    return np.abs(features).mean(axis=0) @ projection(seed)


def write_toy(path, metadata=METADATA["3d-speaker"], *, seed=0, shape=("batch", "frames", 80), name="x"):
    nodes = [
        helper.make_node("Abs", [name], ["size"]),
        helper.make_node("ReduceMean", ["size"], ["mean"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["mean", "projection"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 24])],
        [numpy_helper.from_array(projection(seed), "projection")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, str(path))
    return str(path)
