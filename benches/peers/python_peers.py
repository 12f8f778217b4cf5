"""Times one peer on one workload, in nanoseconds per row.

usage: python_peers.py PEER MODE SIZES HIDDEN LOSS OPTIMIZER BATCH
e.g.   python_peers.py jax train 8-32-32-1 tanh mse adam 32

PEER is jax, torch or sklearn, or to predict onnxruntime, openvino, rten or tract. The peers
onnxruntime_int8 and rten_int8 get a file that ONNX Runtime has quantised, and openvino_bf16
computes in 16 bits. To a peer, the MODE "int8" is the same as "predict".

The time is the best of several rounds after a warm-up, so compilation is not counted. A peer gets
as many threads as the process has cores. Only JAX is given more than relu, tanh and sigmoid, mse
and ce, and sgd and adam. With HIDDEN "block", the first layer is linear, and each later hidden one
is a residual block of a layer norm, a linear layer and ReLU.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

Round = Callable[[], Any]
THREADS = len(os.sched_getaffinity(0))


class Workload:
    """A network, its data and how to train it."""

    def __init__(self, arguments: list[str], precision: str) -> None:
        mode, sizes, self.hidden, self.loss, self.optimizer, batch = arguments
        self.train, self.batch = mode == "train", int(batch)
        self.precision, self.folder = precision, tempfile.TemporaryDirectory()
        self.sizes = [int(size) for size in sizes.split("-")]
        self.pairs = list(pairwise(self.sizes))
        weights = sum(inputs * outputs for inputs, outputs in self.pairs)
        self.steps = max(4, min(2000, 10**9 // (weights * self.batch)))
        self.rows = self.steps * self.batch

        self.random = np.random.default_rng(0)
        self.x = self.random.uniform(-1, 1, (self.rows, self.sizes[0])).astype("f4")
        self.y: Any = self.random.uniform(0, 1, (self.rows, self.sizes[-1])).astype("f4")
        if self.loss == "ce":
            self.y = self.y.argmax(axis=1)
        self.layers = [
            ((self.random.normal(size=pair) / pair[0] ** 0.5).astype("f4"), np.zeros(pair[1], "f4"))
            for pair in self.pairs
        ]

    def each_block(self, predict: Callable[[Any], Any], convert: Callable[[Any], Any]) -> Round:
        """A round of predictions, on batches that were converted beforehand."""
        blocks = [convert(block) for block in np.split(self.x, self.steps)]

        def predict_all() -> None:
            for block in blocks:
                predict(block)

        return predict_all

    def onnx_file(self) -> Path:
        """The network as a file, quantised if the peer is to compute in 8 bits."""
        from onnx_file import write_onnx

        path = Path(self.folder.name, "network.onnx")
        write_onnx(path, self.layers, self.hidden, self.batch)
        if self.precision == "int8":
            from onnxruntime.quantization import quantize_dynamic

            quantize_dynamic(path, path)
        return path


def jax_round(work: Workload) -> Round:
    """A whole epoch is one compiled scan, the fastest form that JAX has."""
    import jax
    import optax

    exact = {"sine": jax.numpy.sin, "gelu": lambda s: jax.nn.gelu(s, approximate=False)}
    has_blocks = work.hidden == "block"
    name = "relu" if has_blocks else work.hidden
    activation: Any = exact.get(name) or getattr(jax.nn, name)
    losses: dict[str, Callable[[Any, Any], Any]] = {
        "mse": optax.squared_error,
        "half": optax.l2_loss,
        "mae": lambda y, d: abs(y - d),
        "huber": optax.huber_loss,
        "quantile": lambda y, d: jax.numpy.maximum(0.9 * (d - y), -0.1 * (d - y)),
        "ce": optax.softmax_cross_entropy_with_integer_labels,
        "bce": optax.sigmoid_binary_cross_entropy,
    }
    if work.optimizer in ("momentum", "nesterov"):
        optimizer = optax.sgd(1e-3, 0.9, nesterov=work.optimizer == "nesterov")
    else:
        optimizer = getattr(optax, work.optimizer)(1e-3)

    def forward(layers: Any, signal: Any) -> Any:
        for weights, biases, *norm in layers[:-1]:
            if norm:
                normal = jax.nn.standardize(signal) * norm[0] + norm[1]
                signal += activation(normal @ weights + biases)
            else:
                net_inputs = signal @ weights + biases
                signal = net_inputs if has_blocks else activation(net_inputs)
        return signal @ layers[-1][0] + layers[-1][1]

    def cost(layers: Any, x: Any, y: Any) -> Any:
        return losses[work.loss](forward(layers, x), y).mean()

    def epoch(state: Any, x: Any, y: Any, order: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            layers, memory = state
            loss, gradient = jax.value_and_grad(cost)(layers, x[rows], y[rows])
            change, memory = optimizer.update(gradient, memory, layers)
            return (optax.apply_updates(layers, change), memory), loss

        return jax.lax.scan(step, state, order)

    tensors: list[Any] = list(work.layers)
    if has_blocks:
        tensors[1:-1] = [(*layer, layer[1] + 1, layer[1]) for layer in tensors[1:-1]]
    layers, x, y = jax.device_put((tensors, work.x, work.y))
    compiled, state = jax.jit(epoch if work.train else forward), (layers, optimizer.init(layers))
    if not work.train:
        return work.each_block(lambda x: compiled(layers, x).block_until_ready(), jax.device_put)

    def train() -> None:
        nonlocal state
        order = work.random.permutation(work.rows).reshape(work.steps, work.batch)
        state, _ = jax.block_until_ready(compiled(state, x, y, order))

    return train


def torch_round(work: Workload) -> Round:
    import torch
    from torch import nn

    torch.set_num_threads(THREADS)

    def with_skip(block: Any) -> Any:
        block.register_forward_hook(lambda _, inputs, outputs: inputs[0] + outputs)
        return block

    linear = [nn.Linear(*pair) for pair in work.pairs]
    if work.hidden == "block":
        blocks = (
            nn.Sequential(nn.LayerNorm(own.in_features), own, nn.ReLU()) for own in linear[1:-1]
        )
        net = nn.Sequential(linear[0], *map(with_skip, blocks), linear[-1])
    else:
        activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}[work.hidden]
        net = nn.Sequential(*[module for own in linear for module in (own, activation())][:-1])
    if not work.train:
        infer: Round = torch.inference_mode()(work.each_block(net, torch.tensor))
        return infer

    x, y = torch.tensor(work.x), torch.tensor(work.y)
    loss = {"ce": nn.CrossEntropyLoss, "mse": nn.MSELoss}[work.loss]()
    kind = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[work.optimizer]
    optimizer = kind(net.parameters(), lr=1e-3, fused=True)

    def train() -> None:
        for rows in torch.randperm(work.rows).split(work.batch):
            optimizer.zero_grad()
            loss(net(x[rows]), y[rows]).backward()
            optimizer.step()

    return train


def sklearn_round(work: Workload) -> Round:
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    warnings.simplefilter("ignore")
    net = (MLPClassifier if work.loss == "ce" else MLPRegressor)(
        hidden_layer_sizes=work.sizes[1:-1],
        activation=work.hidden.replace("sigmoid", "logistic"),
        solver=work.optimizer,
        batch_size=work.batch,
        momentum=0,
        alpha=0,
        max_iter=1,
        warm_start=True,
    )

    def train() -> None:
        net.fit(work.x, work.y.squeeze())

    train()
    return train if work.train else work.each_block(net.predict, np.asarray)


def onnxruntime_round(work: Workload) -> Round:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(work.onnx_file(), options)
    return work.each_block(lambda feed: session.run(["y"], feed), lambda x: {"x": x})


def openvino_round(work: Workload) -> Round:
    # Importing OpenVINO would otherwise send a report over the network.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    hints = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": work.precision or "f32"}
    request = openvino.Core().compile_model(work.onnx_file(), "CPU", hints).create_infer_request()
    shared = {"share_inputs": True, "share_outputs": True}
    return work.each_block(lambda x: request.infer(x, **shared), np.asarray)


def run_in_rust(peer: str, work: Workload) -> None:
    """The program that `setup` builds from runtimes/ prints the time."""
    rows = Path(work.folder.name, "rows")
    work.x.tofile(rows)
    program, sizes = Path(sys.prefix).parent / "onnx-peers", (work.sizes[0], work.batch)
    subprocess.run([program, peer, work.onnx_file(), rows, *map(str, sizes)], check=True)


def main() -> None:
    peers = {
        "jax": jax_round,
        "torch": torch_round,
        "sklearn": sklearn_round,
        "onnxruntime": onnxruntime_round,
        "openvino": openvino_round,
    }
    peer, _, precision = sys.argv[1].partition("_")
    work = Workload(sys.argv[2:], precision)
    if peer not in peers:
        run_in_rust(peer, work)
        return
    one_round = peers[peer](work)
    one_round()
    times: list[float] = []
    deadline = time.perf_counter() + 0.7
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        one_round()
        times.append(time.perf_counter() - start)
    print(f"{min(times) / work.rows * 1e9:.1f}")


if __name__ == "__main__":
    main()
