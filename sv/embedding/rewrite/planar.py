"""Present (batch, channels, frames) tensors as images of height 1.

On x86, ONNX Runtime keeps an image's channels in blocks of one vector register, and then fuses and vectorises its
convolutions, normalisations and pools. It does none of that for layers over time alone.
"""

from typing import Any

import numpy as np
import onnx
from onnx import NodeProto

from sv.embedding.rewrite.editor import Editor, attributes, is_padded

_AS_IMAGE = [0, 0, 1, -1]  # for Reshape, to which 0 means unchanged
_AS_SEQUENCE = [0, 0, -1]
_WINDOWED = ("Conv", "AveragePool")
_ONE_SEQUENCE = ("Relu", "Sigmoid", "BatchNormalization", "MatMul")  # their other inputs suit either form
_ALL_SEQUENCES = ("Add", "Mul", "Concat")


def _with_height(node: NodeProto) -> dict[str, Any]:
    """Return the attributes of a window over time, for an image of height 1."""
    settings = attributes(node)
    for name in settings.keys() & {"kernel_shape", "strides", "dilations"}:
        settings[name] = [1, *settings[name]]
    if "pads" in settings:
        before, after = settings["pads"]
        settings["pads"] = [0, before, 0, after]
    if node.op_type == "AveragePool":
        settings["count_include_pad"] = 0  # the blocked pool would count what a last, partial window lacks
    return settings


class _Images:
    """This keeps the image form of each sequence that has one, and the channels of those that a convolution made."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._as_image = editor.constant(_AS_IMAGE)
        self._channels: dict[str, int] = {}
        self.of: dict[str, str] = {}

    def _image(self, name: str) -> str:
        return self.of.get(name) or self._editor.add("Reshape", [name, self._as_image])

    def _blocked_again(self, image: str, channels: int) -> str:
        """Pass an image through a convolution that changes nothing, after which the runtime holds it in blocks."""
        ones = self._editor.constant(np.ones((channels, 1, 1, 1)), np.float32)
        return self._editor.add("Conv", [image, ones], group=channels)

    def convert(self, node: NodeProto) -> str | None:
        """Add a node's counterpart for images and return its output, or return None if it has none."""
        editor = self._editor
        settings = attributes(node)
        if node.op_type == "AveragePool" and is_padded(node):
            return None  # the blocked pool counts padding in a way of its own
        if node.op_type in _WINDOWED and len(settings.get("kernel_shape", ())) == 1:
            if node.op_type == "Conv" and node.input[1] in editor.weights:
                self._channels[node.output[0]] = editor.weights[node.input[1]].dims[0]
            signal_and_kernel = [self._image(name) for name in node.input[:2]]
            return editor.add(node.op_type, [*signal_and_kernel, *node.input[2:]], **_with_height(node))
        if not node.input or node.input[0] not in self.of:
            return None
        if editor.is_mean_over_time(node):
            return editor.add("GlobalAveragePool", [self.of[node.input[0]]])
        if node.op_type in _ONE_SEQUENCE:
            return editor.add(node.op_type, [self.of[node.input[0]], *node.input[1:]], **settings)
        if node.op_type in _ALL_SEQUENCES and all(name in self.of for name in node.input):
            image = editor.add(node.op_type, [self.of[name] for name in node.input], **settings)
            # A gated convolution leaves the blocks, and would take every layer that it is joined to with it.
            channels = max(self._channels.get(name, 0) for name in node.input)
            return self._blocked_again(image, channels) if node.op_type == "Mul" and channels else image
        return None


def work_on_images(model: onnx.ModelProto) -> None:
    """Rewrite a model in place."""
    editor = Editor(model, "planar")
    images = _Images(editor)
    as_sequence = editor.constant(_AS_SEQUENCE)
    for node in editor.old_nodes:
        if image := images.convert(node):
            images.of[node.output[0]] = image
            editor.add("Reshape", [image, as_sequence], node.output[0])
        else:
            editor.keep(node)
    editor.finish()
