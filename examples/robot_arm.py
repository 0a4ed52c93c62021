"""Evolve a controller that points a robot arm at a target: python examples/robot_arm.py

There are no labels to upload, as many poses reach the same point. So this script trains each network with a
loop of its own, through a simulator, and tells Neatwork how near the hand came.
"""

import numpy as np
import tensorflow as tf

import neatwork

SEGMENTS = tf.constant([40.0, 30.0, 20.0, 10.0])
"""In centimetres."""
REACH = 90.0
STEPS, BATCH = 300, 64
SETTINGS = {"input_shape": [2], "output_shape": [len(SEGMENTS)], "limits": {"parameters": 50_000}}


def targets(shape, seed):
    """Points in the half disc in front of the arm."""
    rng = np.random.default_rng(seed)
    radius, angle = REACH * np.sqrt(rng.uniform(0.05, 1, shape)), rng.uniform(-np.pi / 2, np.pi / 2, shape)
    return tf.constant(np.stack([radius * np.cos(angle), radius * np.sin(angle)], -1), tf.float32)


def miss(model, points, training=False):
    """The mean distance from the hand to its target. The network gives each joint's angle."""
    directions = tf.cumsum(model(points / REACH, training=training), axis=1)
    hands = tf.stack([tf.cos(directions), tf.sin(directions)], axis=1) @ SEGMENTS[:, None]
    return tf.reduce_mean(tf.norm(hands[..., 0] - points, axis=1))


def train(model):
    rate = float(model.optimizer.learning_rate)

    @tf.function(autograph=False)
    def step(points, share):
        with tf.GradientTape() as tape:
            loss = miss(model, points, training=True)
        model.optimizer.learning_rate.assign(rate * share)
        model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)

    model.optimizer.build(model.trainable_weights)
    for points, share in zip(targets((STEPS, BATCH), seed=0), tf.linspace(1.0, 0.0, STEPS), strict=True):
        step(points, share)


def score(model):
    """Higher is better."""
    train(model)
    return -float(miss(model, targets(1000, seed=1)))


def main():
    best = neatwork.Client().evolve(score, candidates=100, **SETTINGS)
    train(model := best.model())
    error = float(miss(model, targets(1000, seed=2)))
    print(f"With {best.parameters:,} parameters, the hand misses new targets by {error:.2f} cm.")


if __name__ == "__main__":
    main()
