"""Work on a segment's mean once, not once for each of its frames.

CAM++ averages segments of 100 frames, repeats each mean 100 times, and passes the result through layers that look at
one frame at a time. Repeating after those layers gives the same values. It also drops the thousand nodes in which an
export works out the shapes for repeating.
"""

import onnx
from onnx import NodeProto, TensorProto

from sv.embedding.rewrite.editor import TIME_AXIS, Editor, attributes, is_padded

# These are taken to repeat a segment's mean over its frames. If they do anything else, the network's answer changes.
_REPEATING = ("Unsqueeze", "Expand", "Tile", "Reshape", "Slice")
_FRAME_BY_FRAME = ("Add", "Relu", "Sigmoid")


def _averages_segments(node: NodeProto) -> bool:
    settings = attributes(node)
    shape = settings.get("kernel_shape", [])
    is_tiled = len(shape) == 1 and shape == settings.get("strides") and not is_padded(node)
    return node.op_type == "AveragePool" and is_tiled


def _is_frame_by_frame(node: NodeProto) -> bool:
    return node.op_type in _FRAME_BY_FRAME or (node.op_type == "Conv" and attributes(node).get("kernel_shape") == [1])


def _add_membership(editor: Editor, pool: NodeProto) -> str:
    """Add the (segments, frames) matrix that is 1 where a frame of the pool's input lies in a segment."""

    def positions(tensor: str) -> str:
        length = editor.add("Gather", [editor.add("Shape", [tensor]), editor.constant(TIME_AXIS)])
        return editor.add("Range", [editor.constant(0), length, editor.constant(1)])

    frames_segments = editor.add("Div", [positions(pool.input[0]), editor.constant(attributes(pool)["strides"])])
    segments = editor.add("Reshape", [positions(pool.output[0]), editor.constant([-1, 1])])
    return editor.add("Cast", [editor.add("Equal", [segments, frames_segments])], to=TensorProto.FLOAT)


def work_on_segments(model: onnx.ModelProto) -> None:
    """Rewrite a model in place. All of its pools are taken to divide the frames as the first one does."""
    editor = Editor(model, "segments")
    by_segment: dict[str, str] = {}  # for a tensor that repeats segments' values, the one that holds each once
    membership = ""
    for node in editor.old_nodes:
        output = node.output[0]
        if node.op_type in _REPEATING and node.input[0] in by_segment:
            by_segment[output] = by_segment[node.input[0]]
        elif _is_frame_by_frame(node) and any(name in by_segment for name in node.input):
            inputs = [by_segment.get(name, name) for name in node.input]
            by_segment[output] = editor.add(node.op_type, inputs, **attributes(node))
        else:
            editor.keep(node)
            if _averages_segments(node):
                by_segment[output] = output
                membership = membership or _add_membership(editor, node)
            continue
        editor.add("MatMul", [by_segment[output], membership], output)
    editor.finish()
