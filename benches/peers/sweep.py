"""Checks on one core that the speed is general: odd widths, blocks, 8 bits and any batch.

For each point, prints nanoseconds per row, then the ratios to the same network with its widths
rounded up to 16, of f64 to f32, and with --peers the lead over the fastest of the peers that lead
somewhere in compare.py.
"""

import argparse
from collections.abc import Iterator

from timing import build_ours, nanoseconds, peers_for, pin, time_peer

WIDTHS = (7, 33, 50, 100, 300)
BATCHES = (1, 2, 3, 5, 8, 11, 15, 16, 33, 200, 1000)
LEADERS = {
    "train": ("jax", "fann"),
    "predict": ("onnxruntime", "openvino", "tract", "fann"),
    "int8": ("onnxruntime", "openvino", "tract", "onnxruntime_int8"),
}
ACTIVATIONS = "sigmoid tanh leaky_relu elu selu silu gelu softplus sine softmax log_softmax"


def points() -> Iterator[str]:
    """Arguments for the timing programs."""
    for mode in LEADERS:
        for batch in BATCHES:
            for width in WIDTHS:
                yield f"{mode} {width}-{width}-{width}-{width} relu mse adam {batch}"
            yield f"{mode} 20-100-100-100-7 block mse adam {batch}"
        for depth in (1, 8):
            yield f"{mode} 20{'-50' * (depth - 1)}-3 tanh mse adam 16"
        yield f"{mode} 100-50-33-7 relu mse adam 200 column-major"
    for activation in ACTIVATIONS.split():
        yield f"train 20-50-33-7 {activation} mse adam 200"
    for loss in ("half", "mae", "huber", "quantile", "ce", "bce"):
        yield f"train 20-50-33-7 relu {loss} adam 200"
    for optimizer in ("sgd", "momentum", "nesterov", "adamw", "rmsprop"):
        yield f"train 20-50-33-7 relu mse {optimizer} 16"
    yield "train 20-50-33-7 relu mse rprop 1000"
    yield "train 20-50-33-7 relu mse adam 200 dropout"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--only", default="", help="text that a point must contain")
    arguments = parser.parse_args()
    ours = build_ours()
    pin(1)

    print(f"{'point':56} {'ns/row':>9} {'rounded':>8} {'f64':>6} {'lead':>6}")
    for point in (point for point in points() if arguments.only in point):
        mode, sizes, *rest = point.split()
        rounded = "-".join(str(-(-int(size) // 16) * 16) for size in sizes.split("-"))
        own, whole, double = (
            nanoseconds(ours, mode, shape, *rest, *precision, "millis=100")
            for shape, precision in ((sizes, []), (rounded, []), (sizes, ["f64"]))
        )
        line = f"{point:56} {own:9.1f} {own / whole:8.2f} {double / own:6.2f}"
        if arguments.peers:
            # A peer is spared what it is not asked here to do: dropout and column-major input.
            workload = [mode, sizes, *rest[:4]]
            peers = (peer for peer in peers_for(workload) if peer in LEADERS[mode])
            times = {peer: time_peer(peer, workload) for peer in peers}
            fastest = min(times, key=times.__getitem__)
            line += f" {times[fastest] / own:6.2f} {fastest}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
