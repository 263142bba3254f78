#!/usr/bin/env python3
"""Train a small network with tinygrad on OpenCL, and check that its loss falls.

Example: clscope verify tinygrad_training.py convolution --steps 3
"""

import argparse
import importlib
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

os.environ["DEV"] = "CL"
# tinygrad reads that variable when it is imported.
tinygrad: Any = importlib.import_module("tinygrad")
nn: Any = importlib.import_module("tinygrad.nn")

CLASSES, SIDE = 10, 16
Layers = list[Callable[[Any], Any]]


def perceptron(width: int) -> Layers:
    hidden = nn.Linear(SIDE * SIDE, width)
    return [lambda x: x.flatten(1), hidden, lambda x: x.tanh(), nn.Linear(width, CLASSES)]


def convolution(width: int) -> Layers:
    channels = max(width // 8, 1)
    features = [nn.Conv2d(1, channels, 3, padding=1), nn.BatchNorm(channels), lambda x: x.relu().max_pool2d()]
    return [*features, lambda x: x.flatten(1), nn.Linear(channels * SIDE * SIDE // 4, CLASSES)]


def attention(width: int) -> Layers:
    tokens = [lambda x: x.squeeze(1), nn.Linear(SIDE, width), nn.LayerNorm(width)]
    mixing = [lambda x: x + x.scaled_dot_product_attention(x, x), lambda x: x.gelu().mean(1)]
    return [*tokens, *mixing, nn.Linear(width, CLASSES)]


NETWORKS = {network.__name__: network for network in (perceptron, convolution, attention)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--width", type=int, default=32)
    args = parser.parse_args()

    tinygrad.Tensor.manual_seed(1)
    random = np.random.default_rng(1)
    pictures = tinygrad.Tensor(random.normal(size=(args.batch, 1, SIDE, SIDE)).astype(np.float32))
    labels = tinygrad.Tensor(random.integers(0, CLASSES, args.batch).astype(np.int32))
    layers = NETWORKS[args.network](args.width)
    optimizer = nn.optim.Adam(nn.state.get_parameters(layers), lr=1e-3)

    def step() -> Any:
        optimizer.zero_grad()
        loss = pictures.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    compiled_step = tinygrad.TinyJit(step)
    with tinygrad.Context(TRAINING=1):
        losses = [compiled_step().item() for _ in range(args.steps)]
    has_fallen = losses[-1] < losses[0]
    print(f"the loss {'falls' if has_fallen else 'does not fall'}: {losses[0]:.6f} to {losses[-1]:.6f}")
    return 0 if has_fallen else 1


if __name__ == "__main__":
    sys.exit(main())
