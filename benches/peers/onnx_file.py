"""A benchmark's network as an ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_onnx(path: Path, layers: Sequence[tuple[Any, Any]], hidden: str, batch: int) -> None:
    """`layers` are `[inputs, outputs]` weights and biases. The input is `x` and the output `y`."""
    nodes: list[Any] = []
    tensors: list[Any] = []

    def constant(values: Any) -> str:
        tensors.append(numpy_helper.from_array(values, f"constant{len(tensors)}"))
        return str(tensors[-1].name)

    def apply(operator: str, *inputs: str) -> str:
        result = f"value{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [result]))
        return result

    signal = "x"
    for index, (weights, biases) in enumerate(layers):
        dense, is_last = (constant(weights), constant(biases)), index == len(layers) - 1
        if hidden == "block" and index > 0 and not is_last:
            gains, shifts = constant(np.ones_like(biases)), constant(np.zeros_like(biases))
            normal = apply("LayerNormalization", signal, gains, shifts)
            signal = apply("Add", signal, apply("Relu", apply("Gemm", normal, *dense)))
        else:
            signal = apply("Gemm", signal, *dense)
            if hidden != "block" and not is_last:
                signal = apply(hidden.capitalize(), signal)
    nodes[-1].output[0] = "y"

    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, width])
        for name, width in (("x", len(layers[0][0])), ("y", len(layers[-1][1])))
    )
    graph = helper.make_graph(nodes, "network", [x], [y], tensors)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
