"""Exports small Keras models through keras2onnx, with ONNX Runtime's answers.

It needs Python 3.7, tensorflow-cpu 2.2.0, keras2onnx 1.7.0, onnxconverter-common 1.7.0,
onnx 1.8.1 and onnxruntime 1.7.0.

Usage: TF_KERAS=1 python scripts/keras2onnx_fixtures.py tests/fixtures/onnx/keras2onnx
"""

import sys
from pathlib import Path

import keras2onnx
import numpy as np
import tensorflow as tf
from onnx_cases import record
from tensorflow.keras import Input, Sequential, layers

if __name__ == "__main__":
    tf.random.set_seed(0)
    np.random.seed(0)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    stack = [layers.Lambda(lambda x: x / 2 - 0.5), layers.BatchNormalization(), layers.Flatten()]
    # The layer ReLU becomes a Clip, unlike the activation of that name.
    after = [layers.ReLU(), layers.LeakyReLU(0.2), layers.BatchNormalization(), layers.Dropout(0.5)]
    for layer in after + [layers.Activation(name) for name in ["selu", "elu", "tanh", "softmax"]]:
        stack += [layers.Dense(4, kernel_initializer="orthogonal"), layer]
    model = Sequential([Input((2, 3)), *stack])
    for weights in model.weights:
        if len(weights.shape) == 1:
            low = 0.5 if "batch_normalization" in weights.name else -0.5
            weights.assign(np.random.uniform(low, low + 1, weights.shape))
    for opset in (7, 12):
        path = folder / f"opset_{opset}.onnx"
        exported = keras2onnx.convert_keras(model, "model", target_opset=opset)
        path.write_bytes(exported.SerializeToString())
        record(path, np.random.normal(0, 3, (5, 2, 3)).astype("f"))
