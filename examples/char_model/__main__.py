"""Train a character-level language model in plain NumPy, with fastact and then without it.

    python examples/char_model --model lstm

It learns the language reference that comes with Python. `transformer.py` and `recurrent.py` have
the models and their backward passes. What lies between their matrix products comes from either
`with_fastact.py` or its twin, `with_numpy.py`.
"""

import argparse
import time
from pydoc_data.topics import topics

import numpy as np
import with_fastact
import with_numpy
from parts import Parameters, matmul
from recurrent import Gru, Lstm
from transformer import Transformer

MODELS = {"transformer": Transformer, "lstm": Lstm, "gru": Gru}


def train(layers, text, options, verbose):
    """Each step's loss, seconds, and seconds in matrix products."""
    rng = np.random.default_rng(0)
    parameters = Parameters(rng)
    model = MODELS[options.model](layers, parameters, text.max() + 1, options)
    passages = np.lib.stride_tricks.sliding_window_view(text, options.length + 1)
    history = np.empty((options.steps, 3))
    for step in range(1, options.steps + 1):
        start, matmul.seconds = time.perf_counter(), 0
        batch = passages[rng.integers(len(passages), size=options.batch)]
        loss = model.learn(batch[:, :-1], batch[:, 1:])
        parameters.update(options.rate)
        history[step - 1] = loss, time.perf_counter() - start, matmul.seconds
        if verbose and (step == 1 or step % 20 == 0):
            print(f"step {step:4}  loss {loss:.3f}", flush=True)
    return history.T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", choices=MODELS, default="transformer")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=32, help="passages in a step")
    parser.add_argument("--length", type=int, default=128, help="characters in a passage")
    parser.add_argument("--width", type=int, default=128, help="a multiple of 4")
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--rate", type=float, default=0.01)
    options = parser.parse_args()

    letters = " ".join(" ".join(topics.values()).split()).encode("ascii", "ignore")
    _, text = np.unique(np.frombuffer(letters, np.uint8), return_inverse=True)
    for name, layers in [("fastact", with_fastact), ("NumPy", with_numpy)]:
        losses, seconds, in_products = train(layers, text, options, layers is with_fastact)
        step, rest = 1000 * np.median([seconds, seconds - in_products], axis=1)
        print(
            f"{name:8} final loss {losses[-10:].mean():.4f}, {step:.2f} ms a step: "
            f"{1 - rest / step:.0%} in matrix products, {rest:.2f} ms outside them"
        )


if __name__ == "__main__":
    main()
