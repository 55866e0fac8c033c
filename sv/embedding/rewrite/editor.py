"""Building a new list of nodes for an ONNX model, from its old one."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

TIME_AXIS = 2  # of a (batch, channels, frames) tensor


def attributes(node: NodeProto) -> dict[str, Any]:
    """Return a node's attributes by name."""
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def is_padded(node: NodeProto) -> bool:
    """Tell whether a convolution or a pool adds zeros at its input's ends."""
    settings = attributes(node)
    return any(settings.get("pads", ())) or settings.get("auto_pad", b"").startswith(b"SAME")


def _names_read(node: NodeProto) -> Iterator[str]:
    """Yield the tensors that a node reads. The branches of an If may read any of the outer graph's."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _names_read(inner)


class Editor:
    """An editor changes `model` in place. Go through `old_nodes`, keep or replace each, and then call finish.

    The names of new tensors begin with `prefix`.
    """

    def __init__(self, model: onnx.ModelProto, prefix: str) -> None:
        self._graph = model.graph
        self._names = (f"{prefix}/{number}" for number in count())
        self._new_nodes: list[NodeProto] = []
        self.old_nodes = list(model.graph.node)
        self.weights = {tensor.name: tensor for tensor in model.graph.initializer}

    def keep(self, node: NodeProto) -> None:
        """Append an old node as it is."""
        self._new_nodes.append(node)

    def add(self, operator: str, inputs: Sequence[str], output: str | None = None, **settings: Any) -> str:
        """Append a node, and return the name of its output."""
        output = output or next(self._names)
        self._new_nodes.append(helper.make_node(operator, inputs, [output], **settings))
        return output

    def constant(self, values: Any, dtype: type = np.int64) -> str:
        """Store an array in the graph, and return its name."""
        name = next(self._names)
        self._graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def is_mean_over_time(self, node: NodeProto) -> bool:
        """Tell whether a node would turn (batch, channels, frames) into their (batch, channels, 1) mean."""
        if node.op_type != "ReduceMean":
            return False
        settings = attributes(node)
        axes = settings.get("axes")
        if node.input[-1] in self.weights:  # from opset 18 on, the axes are an input
            axes = numpy_helper.to_array(self.weights[node.input[-1]]).tolist()
        return axes in ([-1], [TIME_AXIS]) and bool(settings.get("keepdims", 1))

    def finish(self) -> None:
        """Put the new nodes in the model, less those that its output does not need."""
        needed = {output.name for output in self._graph.output}
        nodes = []
        for node in reversed(self._new_nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(_names_read(node))
        del self._graph.node[:]
        self._graph.node.extend(reversed(nodes))
        del self._graph.value_info[:]
