"""Runs feedforward's timing program and the peers', pinned to the same cores."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("PEERS_HOME", Path.home() / ".cache/feedforward-peers"))


def build_ours() -> Path:
    """Builds the timing program as a user would: the release profile and no RUSTFLAGS."""
    environment = {name: value for name, value in os.environ.items() if name != "RUSTFLAGS"}
    command = ["cargo", "build", "--quiet", "--release", "--target-dir", "target"]
    subprocess.run(command, cwd=HERE / "ours", env=environment, check=True)
    return HERE / "ours/target/release/ours"


def pin(cores: int) -> None:
    """Keeps this process and its children to `cores`, and drops settings that slow a peer."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    for name in [name for name in os.environ if name.startswith(("OPENBLAS_", "RUST_BACKTRACE"))]:
        del os.environ[name]
    os.environ["RAYON_NUM_THREADS"] = os.environ["CANDLE_NUM_THREADS"] = str(cores)


def nanoseconds(*command: str | Path) -> float:
    """The time per row that a command prints."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\nfailed: {' '.join(map(str, command))}")
    return float(done.stdout.split()[-1])


def peers_for(workload: Sequence[str]) -> list[str]:
    """The installed peers that can run a workload."""
    mode, _, hidden, _, _, batch = workload
    is_chain, has_rust = hidden != "block", (PEERS / "onnx-peers").exists()
    peers = ["jax", "torch"] + ["sklearn"] * is_chain
    if mode != "train":
        peers += ["onnxruntime", "openvino"] + ["rten", "tract"] * has_rust
    if mode == "int8":
        return peers + ["onnxruntime_int8", "openvino_bf16"] + ["rten_int8"] * has_rust
    peers += ["fann"] * (is_chain and batch == "1")
    return peers + ["burn", "candle"] * (is_chain and (PEERS / "rust-peers").exists())


def time_peer(peer: str, workload: Sequence[str]) -> float:
    """One peer's nanoseconds per row."""
    if peer in ("fann", "burn", "candle"):
        program = "fann_peer" if peer == "fann" else "rust-peers"
        return nanoseconds(PEERS / program, peer, *workload)
    return nanoseconds(PEERS / "venv/bin/python", HERE / "python_peers.py", peer, *workload)
