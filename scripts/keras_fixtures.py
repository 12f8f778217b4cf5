"""Exports small Keras models through tf2onnx, with the answers to expect of them.

Usage: python scripts/keras_fixtures.py tests/fixtures/onnx/keras
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers
from onnx_cases import write_rows


def export(path: Path, stack: list[Any], opset: int) -> None:
    model = keras.Sequential([keras.Input((2, 3)), *stack])
    for weights in model.weights:
        if len(weights.shape) == 1:
            weights.assign(np.random.uniform(0.5, 1.5, weights.shape))
    signature = [tf.TensorSpec((None, 2, 3), name="x")]
    function = tf.function(lambda x: model(x, training=False))
    tf2onnx.convert.from_function(function, signature, opset=opset, output_path=str(path))
    # The answers are Keras's own: tf2onnx writes gelu with an Erfc, which ONNX Runtime refuses.
    x = np.random.normal(size=(5, 2, 3)).astype("f")
    write_rows(path, x, function(x).numpy())


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    names = ["silu", "gelu", "softplus", "selu", "elu", "leaky_relu", "relu", "tanh", "softmax"]
    dense = [layers.Dense(4, name, kernel_initializer="orthogonal") for name in names]
    export(folder / "activations.onnx", [layers.Flatten(), *dense], 13)
    scaled = [layers.Rescaling([0.5, 2.0, 3.0], 0.1)]
    scaled += [layers.Permute((2, 1)), layers.Reshape((6,)), layers.Dense(4, "relu")]
    scaled += [layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1, "sigmoid")]
    export(folder / "scaled.onnx", scaled, 18)
    normed = [layers.Flatten(), layers.Dense(4), layers.LayerNormalization(), layers.Dense(4)]
    normed += [layers.LayerNormalization(center=False, scale=False), layers.Dense(2)]
    export(folder / "normed.onnx", normed, 15)
