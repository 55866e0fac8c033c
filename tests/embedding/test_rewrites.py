"""A network runs in a rewritten, cached form only where that gives the file's own answers."""

import os
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from sv.embedding.runtime import Graph
from sv.embedding.session import open_session
from tests.networks import write_toy

pytestmark = pytest.mark.usefixtures("runtime", "own_cache")
LENGTHS = (9, 50, 51, 100, 333, 1207)


@pytest.fixture
def own_cache(own_folder, monkeypatch):
    monkeypatch.setenv("SV_CACHE_DIR", os.path.abspath("cache"))
    monkeypatch.setenv("TMPDIR", os.getcwd())


def write_gated(path, opset, *, repeat="each", padded=False, branch=False, seed=0, smoothed=False):
    """Write one of CAM++'s layers, with segments of 50 frames, in the manner of several exporters."""
    generator = np.random.default_rng(seed)
    nodes = []
    weights = []

    def add(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def constant(values, dtype="i8"):
        weights.append(numpy_helper.from_array(np.array(values, dtype), f"w{len(weights)}"))
        return weights[-1].name

    def convolve(source, *shape, **attributes):
        kernel = constant(generator.normal(size=shape) / np.sqrt(shape[1] * shape[2]), "f4")
        return add("Conv", source, kernel, kernel_shape=shape[2:], **attributes)

    def mean(source, keepdims):
        if opset >= 18:
            return add("ReduceMean", source, constant([-1]), keepdims=keepdims)
        return add("ReduceMean", source, axes=[-1], keepdims=keepdims)

    hidden = add("Relu", convolve(add("Transpose", "x", perm=[0, 2, 1]), 64, 80, 3, pads=[1, 1]))
    if smoothed:  # its padding depends on the length
        hidden = add("AveragePool", hidden, kernel_shape=[7], strides=[7], auto_pad="SAME_UPPER", count_include_pad=1)
    pooled = add("Pad", hidden, constant([0] * 6)) if padded else hidden
    pooled = add("AveragePool", pooled, kernel_shape=[50], strides=[50], ceil_mode=1)
    if repeat == "each":
        repeated = add("Expand", add("Reshape", pooled, constant([0, 0, -1, 1])), constant([1, 1, 1, 50]))
        repeated = add("Reshape", repeated, constant([0, 0, -1]))
    else:  # the same kinds of node, to another end
        repeated = add("Tile", pooled, constant([1, 1, 50]))
    length = add("Gather", add("Shape", hidden), constant([2]))
    context = add("Add", mean(hidden, 1), add("Slice", repeated, constant([0]), length, constant([2])))
    gated = add(
        "Mul", convolve(hidden, 32, 64, 3, pads=[2, 2], dilations=[2]), add("Sigmoid", convolve(context, 32, 64, 1))
    )
    scales = [constant(generator.uniform(0.5, 2, 96), "f4") for _ in range(4)]
    output = mean(add("Relu", add("BatchNormalization", add("Concat", hidden, gated, axis=1), *scales)), 0)
    if branch:
        result = [helper.make_tensor_value_info("inner", TensorProto.FLOAT, None)]
        kept, negated = (
            helper.make_graph([helper.make_node(kind, [output], ["inner"])], kind, [], result)
            for kind in ("Abs", "Neg")
        )
        output = add("If", add("Greater", length, constant([0])), then_branch=kept, else_branch=negated)
    graph = helper.make_graph(
        nodes,
        "gated",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", "frames", 80])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", 96])],
        weights,
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9), path)
    return path


def assert_own_answers(graph, rng):
    plain = open_session(graph.source, "ORT_DISABLE_ALL")
    for length in LENGTHS:
        features = rng.normal(size=(1, length, 80)).astype("f4")
        expected = plain.run(None, {plain.get_inputs()[0].name: features})[0]
        np.testing.assert_allclose(graph(features), expected, atol=1e-4)


def operators(path):
    """Count the nodes of the form that is run, with each convolution under its number of dimensions."""
    from sv.embedding.rewrite.choice import prepare

    nodes = onnx.load_from_string(prepare(path).graph).graph.node
    shapes = ([each.ints for each in node.attribute if each.name == "kernel_shape"] for node in nodes)
    return Counter(
        f"Conv{len(shape[0])}" if "Conv" in node.op_type and shape else node.op_type
        for node, shape in zip(nodes, shapes)
    )


def entries():
    return sorted(Path("cache").glob("network-*"))


@pytest.mark.parametrize("opset, manner", [(11, {"padded": True}), (13, {"branch": True}), (17, {}), (19, {})])
def test_any_export_of_a_gated_layer_is_rewritten(rng, opset, manner):
    path = write_gated("n.onnx", opset, **manner)
    assert_own_answers(Graph(path), rng)
    found = operators(path)
    assert found["Conv2"] and not (found["Conv1"] or found["Expand"])


def test_a_rewrite_that_misreads_the_graph_is_dropped(rng):
    path = write_gated("n.onnx", 17, repeat="all")
    assert_own_answers(Graph(path), rng)
    found = operators(path)
    assert found["Tile"] and found["Conv2"], "the other rewrite still holds"


def test_a_pool_that_counts_its_padding_is_left_alone(rng):
    path = write_gated("n.onnx", 17, smoothed=True)
    assert_own_answers(Graph(path), rng)
    assert not operators(path)["Conv1"]


def test_campplus_takes_both_rewrites(campplus, rng):
    assert_own_answers(Graph(str(campplus)), rng)
    found = operators(str(campplus))
    assert not (found["Conv1"] or found["Expand"]) and found.total() < 1100


def test_a_cached_network_gives_the_same_bytes_and_is_not_prepared_again(rng, monkeypatch):
    features = rng.normal(size=(1, 123, 80)).astype("f4")
    expected = Graph(write_gated("n.onnx", 17)).recall(features)
    assert len(entries()) == 2
    monkeypatch.delattr("sv.embedding.rewrite.choice.prepare")
    again = Graph(Path("n.onnx").read_bytes())
    assert again(features).tobytes() == again.recall(features).tobytes() == expected.tobytes()
    assert (again.recall(2 * features) != expected).any()


@pytest.mark.parametrize("change", ["weights", "old weights", "runtime", "processor", "damage", "shared"])
def test_a_stale_damaged_or_shared_entry_is_not_used(rng, monkeypatch, change):
    from sv.embedding.rewrite import choice

    write_gated("n.onnx", 17)
    if change == "old weights":  # the file's digest is then cached too
        monkeypatch.setattr("sv.embedding.prepared._SETTLED_SECONDS", 0.05)
        time.sleep(0.1)
    Graph("n.onnx")
    assert len(list(Path("cache").glob("digest-*"))) == (change == "old weights")
    [entry] = entries()
    if change.endswith("weights"):
        before = os.stat("n.onnx")
        os.utime(write_gated("n.onnx", 17, seed=1), ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "runtime":
        monkeypatch.setattr("onnxruntime.__version__", "9.0.0")
    elif change == "processor":
        monkeypatch.setattr("sv.embedding.prepared.host_processor", lambda: ("other", ""))
    elif change == "damage":
        content = entry.read_bytes()
        entry.write_bytes(content[:5000] + bytes(4) + content[5004:])
    else:
        entry.chmod(0o666)
    prepare = choice.prepare
    calls = []
    monkeypatch.setattr(choice, "prepare", lambda source: calls.append(source) or prepare(source))
    assert_own_answers(Graph("n.onnx"), rng)
    assert calls == ["n.onnx"]


def test_weights_in_another_file_are_never_cached(rng):
    for seed in (0, 1):
        Path("weights").unlink(missing_ok=True)
        model = onnx.load(write_toy("whole.onnx", seed=seed))
        onnx.save(model, "n.onnx", save_as_external_data=True, location="weights")
        assert_own_answers(Graph("n.onnx"), rng)
    assert not entries()
