"""Writes random graphs of the operators that we read, with ONNX Runtime's answers.

Many are no dense network, or differ from a known pattern in one detail, and must be refused.

Usage: python scripts/random_graphs.py FOLDER COUNT
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
from onnx_cases import run, write_rows
from operator_fixtures import RANDOM, write

# Each makes `y` of `x`, and of an earlier value `z` as wide as it. `x` has {n} columns, and `y` as
# many unless the text has {m}. Of choices in brackets one is drawn, the first most often. Constants
# are named as in operator_fixtures.py.
STEPS = [
    "y = Gemm<alpha=[1.0|0.1|-3.0], beta=[1.0|0.0|2.0]>(x, w{n}x{m}, w{m})",
    "y = Gemm<transB=1>(x, w{n}x{n})",
    "y = MatMul(x, w{n}x{m})",
    "a = MatMul(x, w{n}x{n}) y = [Tanh|Relu|Mish](a)",
    "a = Reshape(x, i0_1_1_{n}) b = Conv(a, w{m}x1x1x{n}, w{m}) y = Flatten(b)",
    "y = [Add|Sub|Mul|Div](x, [w{n}|p{n}|k0_1|k7|k2020])",
    "y = [Sub|Mul|Div|Min|Max]([w{n}|k0|k0_5], x)",
    "y = [Relu|Tanh|Sigmoid|Softplus|Mish|Exp|Neg|Selu|Sin|HardSigmoid|Softmax|LogSoftmax](x)",
    "y = [Elu|Celu|LeakyRelu]<alpha=0.3>(x)",
    'y = Gelu<approximate="[none|tanh]">(x)',
    'y = Clip(x, [k0|k0_1|""], [k0_5|k6|""])',
    "a = [Relu(x)|Clip(x, k0, k1)|Tanh(x)] y = [Mul(a, a)|Pow(a, k2)|Pow(a, k3)]",
    "y = PRelu(x, [w{n}|w1])",
    "y = BatchNormalization(x, w{n}, p{n}, w{n}, p{n})",
    "y = LayerNormalization<epsilon=0.01>(x, w{n}[, p{n}|])",
    "y = [Add|Add|Sub|Mul]([x, z|z, x])",
    "y = Add(x, z)",
    "a = Mul(z, [k0_5|k3|w{n}]) y = Add(a, x)",
    "a = Mul(x, [k1|k1_702|p{n}]) b = Sigmoid(a) y = Mul([x|z], b)",
    "a = Softplus([x|z]) b = [Tanh|Sigmoid](a) y = Mul(b, x)",
    "a = Div(x, [k1_4142135|k2]) b = Erf(a) c = [Add|Sub]([k1|k2], b) y = Mul([x|z], c)",
    "a = Pow(x, [k3|k2]) b = Mul(a, [k0_044715|k0_05]) c = [Add|Sub]([x|z], b) "
    "d = Mul(c, [k0_7978846|k0_8]) e = Tanh(d) f = [Add|Sub](k1, e) g = Mul(x, k0_5) y = Mul(g, f)",
    "a = ReduceMean(x, [in1|i0]) b = Sub([x|z], a) c = [Mul(b, b)|Pow(b, k2)|Mul(x, x)] "
    "d = ReduceMean(c, i1) e = [Add|Mul](d, k0_01) f = Sqrt(e) y = [Div|Mul]([b|x], f)",
    "a = ReduceMean(x, i1) b = Sub(x, a) c = Mul(b, b) d = ReduceMean(c, i1) e = Add(d, k0_01) "
    "f = Sqrt(e) g = Div([w{n}|k1], f) h = Mul([x|z|b], g) j = Mul([a|d], [g|f]) "
    "k = [Sub|Add](p{n}, j) y = Add(h, k)",
    "a = ReduceMean(x, i1) b = Sub(x, a) c = [Mul(b, b)|Mul(x, x)] d = ReduceMean(c, i1) "
    "e = ReduceMean([b|x], i1) f = Mul(e, [e|a]) g = [Sub|Add](d, f) h = Max(g, [k0|k1]) "
    "j = Add(h, k0_01) k = Sqrt(j) y = Div(b, k)",
    "a = [Add|Mul](z, [k20|w{n}]) y = Sub(x, a)",
    "a = ReduceLogSumExp([x|z], i1) y = [Sub(x, a)|Sub(a, x)]",
    "a = Concat<axis=1>(x, z) b = MatMul(a, w{twice}x{m}) y = Identity(b)",
    "a = Mul(x, w{n}) b = Tanh(a) c = [Tanh|Relu](z) d = Concat<axis=1>(b, c) "
    "y = MatMul(d, w{twice}x{m})",
    "a = MatMul(x, w{n}x{twice}) b = [Identity|Tanh](a) "
    "[y, c|c, y] = Split<axis=1, num_outputs=2>(b)",
    "a = MatMul(x, w{n}x{twice}) y = Slice(a, [i1, i99, i1, i2|in1, in99, in1, in2|i0, in{n}, i1])",
    "y = Slice(x, in1, in99, [i1|i0], in1)",
    "a = Gather<axis=1>(x, [in1_0_0|i1_0_1]) y = MatMul(a, w3x{m})",
    "a = Concat<axis=1>(x, x) b = Reshape(a, i0_2_{n}) c = Transpose<perm=[[0,2,1]]>(b) "
    "d = Flatten(c) y = MatMul(d, w{twice}x{m})",
]


def drawn(text: str) -> str:
    """`text` with each choice made. Doubled brackets stand for themselves."""
    first, *rest = text.replace("[[", "{").replace("]]", "}").split("[")
    for part in rest:
        choices, after = part.split("]")
        options = choices.split("|")
        first += random.choice([options[0], *options]) + after
    return first.replace("{", "[").replace("}", "]")


def graph() -> str:
    """Nodes from `x`, of 3 columns, to `y`."""
    values, nodes = [("x", 3)], []
    for index in range(random.randint(1, 8)):
        (x, n), step = values[-1], random.choice(STEPS)
        m = random.randint(2, 4) if "{m}" in step else n
        z = random.choice([name for name, width in values if width == n][-4:])
        names = {"x": x, "z": z} | {letter: f"{letter}_{index}" for letter in "abcdefghjky"}
        text = drawn(step.format(n=n, m=m, twice=2 * n))
        nodes.append("".join(names.get(word, word) for word in re.split(r"(\W)", text)))
        values.append((names["y"], m))
    return " ".join([*nodes, f"y = Identity({values[-1][0]})"])


if __name__ == "__main__":
    random.seed(0)
    for index in range(int(sys.argv[2])):
        path, x = Path(sys.argv[1]) / f"{index}.onnx", RANDOM.normal(size=(5, 3)).astype("f")
        write(path, "N,3", graph(), 20)
        # Where rounding alone moves ONNX Runtime's answers, they cannot tell right from wrong.
        y, *nearby = (run(path, x * np.float32(1 + change)) for change in (0, 3e-7, -3e-7, 1e-6))
        scale = np.abs(y).max()
        if 1e-3 < scale < 1e6 and np.abs(np.array(nearby) - y).max() < 1e-5 * scale:
            write_rows(path, x, y)
        else:
            path.unlink()
