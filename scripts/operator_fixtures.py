"""Writes small ONNX graphs for the corners of the operator specification that exporters seldom use.

Those in `accepted` come with ONNX Runtime's answers. Those in `refused` come with a part of the
message to expect.

Usage: python scripts/operator_fixtures.py tests/fixtures/onnx
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx_cases import record

RANDOM = np.random.default_rng(0)

# The input's shape, the nodes and the opset. `w3x4` is a random constant of that shape, `p3` a
# positive one, `k0_5` the number 0.5, and `i1_n1` the integers [1, -1].
ACCEPTED = {
    "gemm_alpha_beta": ("N,3", "y = Gemm<alpha=0.5, beta=-2.0>(x, w3x4, w1x4)", 13),
    "gemm_scalar_c": ("N,3", "y = Gemm<transB=1>(x, w4x3, k0_5)", 13),
    "gemm_trans_a": ("N,3", "t = Transpose(x) y = Gemm<transA=1>(t, w3x4)", 13),
    "gemm_left": ("N,3", "t = Gemm<transA=1, transB=1>(w3x4, x, w4x1) y = Transpose(t)", 13),
    "columns_open": ("3,N", "y = Gemm(w4x3, x, w4x1)", 13),
    "columns_fixed": ("3,5", "t = MatMul(w4x3, x) y = Softmax<axis=0>(t)", 13),
    "matmul_vector": ("N,3", "t = MatMul(x, w3) y = Tanh(t)", 13),
    "matmul_rank_3": ("N,1,3", "t = MatMul(x, w3x4) u = Add(w4, t) y = Softmax(u)", 11),
    "matlab_style": (
        "N,1,1,3",
        "a = Sub(x, w1x1x1x3) b = Flatten(a) c = MatMul(b, w3x4) d = Add(c, w4) y = Relu(d)",
        8,
    ),
    "two_products": ("N,3", "t = MatMul(x, w3x2) u = Sub(w2, t) y = MatMul(u, w2x4)", 13),
    "activation_first": ("N,3", "t = Relu(x) u = Sigmoid(t) y = MatMul(u, w3x4)", 13),
    "scaled_last": ("N,3", "t = MatMul(x, w3x4) u = Tanh(t) v = Neg(u) y = Div(v, p4)", 13),
    "identity": ("N,3", "t = Dropout(x) y = Identity(t)", 13),
    "transposed_last": ("N,3", "t = MatMul(x, w3x6) u = Reshape(t, i0_2_3) "
                        "y = Transpose<perm=[0,2,1]>(u)", 13),
    "squeezed": ("N,1,3", "t = Squeeze(x, i1) u = Unsqueeze(t, in1_1) v = Flatten<axis=-2>(u) "
                 "y = MatMul(v, w3x4)", 13),
    "computed_shape": ("N,2,3", "s = Shape(x) b = Slice(s, i0, i1) c = Concat<axis=0>(b, in1) "
                       "t = Reshape(x, c) y = MatMul(t, w6x2)", 15),
    "computed_weights": ("N,3", "a = Transpose(w4x3) b = Sqrt(p4) c = Reciprocal(b) d = Mul(a, c) "
                         "e = Cast<to=1>(d) y = MatMul(x, e)", 13),
    "constant_lists": ("N,2", "a = Constant<value_floats=[2.0, 3.0]>() t = Mul(x, a) "
                       "b = Constant<value_float=0.25>() y = Sum(t, b)", 13),
    "channels": ("N,2,3", "y = BatchNormalization<epsilon=0.1>(x, w2, p2, w2, p2)", 15),
    "selu_other": ("N,3", "y = Selu<alpha=2.0, gamma=3.0>(x)", 13),
    "swish": ("N,3", "y = Swish<alpha=1.5>(x)", 24),
    "quick_gelu": ("N,3", "t = Mul(x, k1_702) u = Sigmoid(t) y = Mul(u, x)", 13),
    "log_of_softmax": ("N,3", "t = Softmax(x) y = Log(t)", 13),
    "threshold": ("N,3", "t = GreaterOrEqual(x, w3) y = Cast<to=1>(t)", 13),
    "unsorted": ("N,3", "y = Relu(t) t = MatMul(x, w3x4)", 13),
    "steep": ("N,3", "a = Sub(x, k0_3) b = Mul(a, k100) y = Softplus(b)", 13),
    "bare_classifier": ("N,1", "a = Sub(x, k0_3) b = Mul(a, k100) p = Sigmoid(b) q = Sub(k1, p) "
                        "y = Concat<axis=1>(q, p)", 13),
    "clip_at_zero": ("N,3", "y = Clip(x, k0)", 13),
    "clip_at_one": ("N,3", "y = Clip<min=1.0>(x)", 9),
    "min_and_max": ("N,3", "t = Min(x, k0_5) y = Max(k0_1, t)", 13),
    "own_slopes": ("N,3", "y = PRelu(x, w3)", 13),
    "dangling": ("N,3", "y = Relu(x) z = Cos(x)", 13),
    "residual": ("N,3", "t = MatMul(x, w3x3) u = Add(t, x) y = Sub(x, u)", 13),
    "scaled_skip": ("N,3", "a = Mul(x, k3) t = MatMul(x, w3x3) y = Add(t, a)", 13),
    "turned_signs": ("N,3", "t = MatMul(x, w3x4) u = Tanh(t) v = Mul(u, w4) y = Relu(v)", 13),
    "zero_factor": ("N,3", "t = MatMul(x, w3x4) u = Tanh(t) v = Mul(u, k0) y = Add(v, w4)", 13),
    "norm_of_two_axes": ("N,2,3", "y = LayerNormalization<axis=1>(x, w2x3)", 17),
    "backwards": ("N,5", "t = Slice(x, in2, in9, i1, in2) y = MatMul(t, w2x3)", 13),
    "uneven_split": ("N,5", "t = Tanh(x) u, y = Split<axis=1, num_outputs=2>(t)", 18),
    "old_split": ("N,5", "u, t, v = Split<axis=1, split=[1,3,1]>(x) y = MatMul(t, w3x2)", 11),
    "one_unit": ("N,3", "t = MatMul(x, w3x4) y = Gather<axis=1>(t, in1)", 13),
    "whole_image": ("N,2,2,3", "y = Conv<strides=[2,2]>(x, w4x2x2x3)", 13),
    "gemm_vector": ("3", "y = Gemm<transA=1>(x, w3x4, w4)", 29),
    "written_log_softmax": ("N,3", "t = ReduceLogSumExp<axes=[1]>(x) y = Sub(x, t)", 13),
    "weighted_skip": ("N,3", "a = Mul(x, w3) t = MatMul(x, w3x3) y = Add(t, a)", 13),
    "far_skip": ("N,3", "a = Add(x, k2020) t = Mul(x, k1000) u = Sin(t) v = Add(a, u) "
                 "y = Sub(v, k1900)", 13),
    "factored_norm": ("N,3", "m = ReduceMean<axes=[1]>(x) c = Sub(x, m) q = Mul(c, c) "
                      "v = ReduceMean<axes=[1]>(q) e = Add(v, k0_001) s = Sqrt(e) "
                      "r = Reciprocal(s) g = Mul(r, w3) a = Mul(x, g) b = Mul(m, g) "
                      "d = Sub(p3, b) y = Add(a, d)", 13),
    "gelu_of_relu": ("N,3", "r = Relu(x) a = Pow(r, k3) b = Mul(a, k0_044715) c = Add(r, b) "
                     "d = Mul(c, k0_7978846) e = Tanh(d) f = Add(e, k1) y = Mul(r, f)", 13),
    "transposed_weights": ("N,3", "a = Transpose(w4x3) t = MatMul(x, a) u = Tanh(t) "
                           "b = Transpose<perm=[1,0]>(w4x4) v = Gemm<transB=1>(u, b) "
                           "c = Transpose<perm=[0,1]>(w4x2) y = MatMul(v, c)", 13),
}  # fmt: skip

REFUSED = {
    "convolution": ("N,1,4,4", "y = Conv(x, w1x1x2x2)", 13, '"y" (Conv)'),
    "gate": ("N,3", "t = MatMul(x, w3x3) u = Sigmoid(t) y = Mul(u, x)", 13, "(Mul): it joins"),
    "shifted_gate": ("N,3", "t = Add(x, k1) u = Sigmoid(t) y = Mul(u, x)", 13, "(Mul): it joins"),
    "padded": ("N,1,2,2", "y = Conv<pads=[1,1,1,1]>(x, w1x1x2x2)", 13, "real convolution"),
    "same": ("N,1,2,2", 'y = Conv<auto_pad="SAME_UPPER">(x, w1x1x2x2)', 13, "real convolution"),
    "projection": ("N,3", "a = MatMul(x, w3x4) b = MatMul(x, p3x4) y = Add(a, b)", 13, "joins two"),
    "crossing": ("N,3", "a = Tanh(x) b = Sin(a) c = Add(b, x) y = Add(c, a)", 13, "only nest"),
    "mixed_concat": ("N,3", "a = Tanh(x) y = Concat<axis=1>(x, a)", 13, "(Concat): it joins"),
    "some_samples": ("N,3", "y = Slice(x, i0, i2)", 13, "some of the samples"),
    "bare_cube": ("N,3", "y = Pow(x, k3)", 13, "(Pow)"),
    "mean_of_batch": ("N,3", "t = ReduceMean<axes=[0]>(x) y = Sub(x, t)", 13, "(ReduceMean)"),
    "repeated": ("N,1", "y = Expand(x, i1_3)", 13, "repeats values"),
    "one_class": ("N,1", "t = ReduceLogSumExp<axes=[1]>(x) y = Sub(x, t)", 13, "(Sub)"),
    "limit_by_unit": ("N,3", "y = Min(x, w3)", 13, "not one number"),
    "negated_batch": ("N,3", "s = Shape<end=1>(x) t = Neg(s) f = Cast<to=1>(t) y = Div(x, f)", 15,
                      "size of the batch"),
    "cycle": ("N,3", "a = Add(x, y) y = Relu(a)", 13, "cycle"),
    "bare_erf": ("N,3", "y = Erf(x)", 13, "(Erf)"),
    "bare_sign": ("N,3", "y = Sign(x)", 13, "(Sign)"),
    "strict_threshold": ("N,3", "t = Greater(x, k0) y = Cast<to=1>(t)", 13, "(Greater)"),
    "early_softplus": ("N,3", "a = Softplus(x) b = Greater(x, k2) y = Where(b, x, a)", 13, "Where"),
    "softmax_of_batch": ("N,3", "y = Softmax<axis=0>(x)", 13, "(Softmax)"),
    "softmax_of_part": ("N,2,3", "y = Softmax(x)", 13, "(Softmax)"),
    "sequence": ("N,2,3", "y = MatMul(x, w3x4)", 13, "one row"),
    "mixed_samples": ("N,6", "t = Reshape(x, in1_3) y = MatMul(t, w3x4)", 13, "mixes the samples"),
    "bias_by_sample": ("N,3", "y = Gemm(x, w3x4, w2x4)", 13, "shape [2, 4]"),
    "batch_size": ("N,3", "s = Shape<end=1>(x) f = Cast<to=1>(s) y = Div(x, f)", 15, "batch"),
    "rounded": ("N,3", "t = Cast<to=7>(x) y = Cast<to=1>(t)", 13, "data type 7"),
    "reciprocal": ("N,3", "y = Div(k1, x)", 13, "divides by"),
    "by_zero": ("N,3", "y = Div(x, k0)", 13, "wanted a finite number"),
    "training": ("N,2", "y = BatchNormalization<training_mode=1>(x, w2, w2, w2, p2)", 15, "train"),
    "dropping": ("N,3", "y = Dropout(x, k0_5, i1)", 13, "training mode"),
    "old_axis": ("N,3", "y = Add<broadcast=1, axis=0>(x, w3)", 6, 'attribute "axis"'),
    "custom": ("N,3", "y = com.example.Relu(x)", 13, '"com.example"'),
    "misfit": ("N,3", "y = MatMul(x, w4x4)", 13, "found 4, wanted 3"),
    "newer": ("N,3", "y = Relu(x)", 99, "opset: found 99"),
    "terabytes": ("N,1000000,1000000", "y = Relu(x)", 13, "far larger than its file"),
    "huge_diagonal": ("N,100000", "y = Relu(x)", 13, "far larger than its file"),
    "outer_product": (
        "N,3",
        "a = Mul(w200x1x1, w1x200x1) b = Mul(a, w200) y = Mul(x, b)",
        13,
        "far larger",
    ),
}  # fmt: skip


def constant(name: str) -> Any:
    kind, text = name[0], name[1:]
    if kind == "i":
        return np.array([int(number.replace("n", "-")) for number in text.split("_")])
    if kind == "k":
        return np.array(text.replace("_", "."), "f")
    values = RANDOM.normal(size=[int(size) for size in text.split("x")]).astype("f")
    return np.exp(values) if kind == "p" else values


def write(path: Path, shape: str, nodes: str, opset: int) -> None:
    head = f'<ir_version: 8, opset_import: ["" : {opset}]> g (float[{shape}] x) => (float[] y)'
    model = onnx.parser.parse_model(f"{head} {{ {nodes} }}")
    for name in sorted(set(re.findall(r"\b(?:[wpk]|in?)\d\w*", nodes))):
        model.graph.initializer.append(onnx.numpy_helper.from_array(constant(name), name))
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, (shape, nodes, opset) in ACCEPTED.items():
        path = folder / "accepted" / f"{name}.onnx"
        write(path, shape, nodes, opset)
        x = RANDOM.normal(size=[int(size) for size in shape.replace("N", "4").split(",")])
        record(path, x.astype("f"), samples_in_columns=name.startswith("columns"))
    for name, (shape, nodes, opset, _) in REFUSED.items():
        write(folder / "refused" / f"{name}.onnx", shape, nodes, opset)
    messages = {name: case[-1] for name, case in REFUSED.items()}
    (folder / "refused" / "messages.json").write_text(json.dumps(messages, indent=1) + "\n")
