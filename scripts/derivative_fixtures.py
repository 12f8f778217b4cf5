"""Writes tests/fixtures/derivatives.json: PyTorch's derivatives of random networks by their inputs,
and its gradients of losses that hold them. tests/solvers/derivatives.rs builds the same networks.

usage: derivative_fixtures.py
"""

import json
import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Function = Callable[[Tensor], Tensor]

SMOOTH: dict[str, Function] = {
    "Linear": lambda s: s,
    "Sigmoid": torch.sigmoid,
    "Tanh": torch.tanh,
    "Elu(1.0)": F.elu,
    "Silu": F.silu,
    "Gelu": F.gelu,
    "GeluTanh": lambda s: F.gelu(s, approximate="tanh"),
    "Softplus": F.softplus,
    "Sine": torch.sin,
    "Mish": F.mish,
    "Exp": torch.exp,
    "Softmax": lambda s: s.softmax(-1),
    "LogSoftmax": lambda s: s.log_softmax(-1),
}
KINKED: dict[str, Function] = {
    "Relu": F.relu,
    "LeakyRelu(0.1)": lambda s: F.leaky_relu(s, 0.1),
    "Elu(0.5)": lambda s: F.elu(s, 0.5),
    "Selu": F.selu,
    "Clamp(-0.5, 0.5)": lambda s: s.clamp(-0.5, 0.5),
    "SquaredClamp(0.0, 1.0)": lambda s: s.clamp(0, 1) ** 2,
}


class Apply(nn.Module):
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Norm(nn.LayerNorm):
    """Written out, as the fused layer norm's third derivatives fail PyTorch's own gradcheck."""

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(1, keepdim=True)
        return (
            centred / ((centred**2).mean(1, keepdim=True) + self.eps).sqrt() * self.weight
            + self.bias
        )


def layer(inputs: int, outputs: int, activation: Function) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), Apply(activation))


def periodic(x: Tensor) -> Tensor:
    """Input 1 has the period 3, with two harmonics."""
    angles = 2 * math.pi * x[:, 1:2] * torch.tensor([1.0, 2.0]) / 3
    return torch.cat([x[:, [0, 2]], angles.sin(), angles.cos()], 1)


def networks() -> dict[str, nn.Module]:
    """Each has three inputs and two outputs."""
    plain: dict[str, nn.Module] = {
        name: nn.Sequential(layer(3, 4, f), layer(4, 3, f), nn.Linear(3, 2))
        for name, f in (SMOOTH | KINKED).items()
    }
    scaling = Apply(lambda x: (x - torch.tensor([1.0, 0.0, -1.0])) / torch.tensor([2.0, 0.5, 4.0]))
    inner = Residual(Apply(torch.tanh), layer(5, 5, torch.sin))
    block = Residual(Norm(5), layer(5, 5, F.silu), inner)
    sloped = layer(3, 19, lambda s: (s * torch.arange(1, 20) / 8).tanh())
    return plain | {
        "blocks": nn.Sequential(
            scaling, layer(3, 5, torch.tanh), block, Norm(5, 0.1), Apply(F.gelu), nn.Linear(5, 2)
        ),
        "norm first": nn.Sequential(Residual(Norm(3)), layer(3, 2, torch.sigmoid)),
        "periodic": nn.Sequential(
            Apply(periodic), layer(6, 3, torch.tanh), Apply(periodic), nn.Linear(6, 2)
        ),
        "slopes": nn.Sequential(sloped, nn.Linear(19, 2)),
    }


def by_inputs(values: Tensor, x: Tensor) -> Tensor:
    """The derivatives of [rows, ...] by each row's inputs, along a new last axis."""
    # The term in x keeps a derivative that is constant within the graph.
    columns = (values.flatten(1) + 0 * (x**3).sum(1, keepdim=True)).unbind(1)
    slopes = [torch.autograd.grad(column.sum(), x, create_graph=True)[0] for column in columns]
    return torch.stack(slopes, 1).reshape(*values.shape, -1)


def case(net: nn.Module, x: Tensor, is_smooth: bool) -> dict[str, object]:
    for parameter in net.parameters():
        parameter.data = (torch.rand_like(parameter) * 1.6 - 0.8).round(decimals=2)
    c = torch.tensor([0.7, -0.4], requires_grad=True)
    y = net(x)
    first = by_inputs(y, x)
    second = by_inputs(first, x)
    u, v = y.unbind(1)
    a = c[0] * u * first[:, 1, 0] - x[:, 0].sin() + first[:, 0, 2] / (2 + v**2)
    b = (c[1] * v).tanh() + first[:, 0, 1] * first[:, 1, 2]
    if is_smooth:
        a = a + second[:, 0].diagonal(dim1=1, dim2=2).sum(1) * first[:, 1, 1]
        b = (
            b
            + second[:, 1, 0, 2] * u
            + second[:, 1, 1, 1]
            + second[:, 1, 2, 2]
            - second[:, 0, 1, 1]
        )
    loss = (torch.stack([a, b]) ** 2).mean() + 3 * ((u - x[:, 1])[:5] ** 2).mean()
    gradient = torch.autograd.grad(loss, [*net.parameters(), c])
    return {
        "parameters": nn.utils.parameters_to_vector(net.parameters()).tolist(),
        "values": y[-2:].flatten().tolist(),
        "first": first[-2:].flatten().tolist(),
        "second": second[-2:].flatten().tolist() if is_smooth else None,
        "loss": loss.item(),
        "gradient": torch.cat([part.flatten() for part in gradient]).tolist(),
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    x = (torch.rand(19, 3) * 3 - 1.5).round(decimals=3).requires_grad_()
    cases = {name: case(net, x, name not in KINKED) for name, net in networks().items()}
    path = Path(__file__).parent.parent / "tests/fixtures/derivatives.json"
    path.write_text(json.dumps({"x": x.tolist(), "cases": cases}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
