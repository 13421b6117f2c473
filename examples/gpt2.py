"""GPT-2 in plain NumPy: the perplexity of a paragraph, with fastact and with NumPy's formulas.

    pip install ".[gpt2]" && python examples/gpt2.py

The first run downloads distilbert/distilgpt2 (350 MB, Apache 2.0) from Hugging Face.
"""

import timeit
from functools import partial

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import fastact as fa

MODEL, LAYERS, HEADS = "distilbert/distilgpt2", 6, 12
TEXT = """The ferry left the harbour shortly after dawn, when the water was still grey and the town
behind it was only beginning to wake. Most of the passengers stayed inside, where it was warm, and
drank coffee from paper cups. A few stood at the rail and watched the lighthouse grow smaller. The
crossing takes three hours in good weather, and the captain, who has made it twice a day for more
than twenty years, says that no two trips have ever been the same. In winter the wind comes straight
down from the north, and the boat may stay in port for a week at a time. The people of the island
are used to that. They keep their cupboards full, they mend what is broken, and they wait. When the
weather clears, the first boat brings the post, fresh bread, and news of everything that has
happened in the world without them.""".replace("\n", " ")


class WithFastact:
    def normalise(self, x, weight, bias):
        return fa.layer_norm(x, weight, bias)

    def attend(self, scores, visible):
        return fa.softmax(scores, temperature=8, where=visible, out=scores)

    def activate(self, x, bias):
        return fa.gelu_tanh(x, bias=bias, out=x)

    def loss(self, logits, targets):
        return fa.cross_entropy(logits, targets)


class WithNumPy:
    def normalise(self, x, weight, bias):
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)
        return x * weight + bias

    def attend(self, scores, visible):
        scores = np.where(visible, scores / 8, -np.inf)
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        return scores / scores.sum(-1, keepdims=True)

    def activate(self, x, bias):
        x += bias
        return 0.5 * x * (1 + np.tanh(0.7978846 * x * (1 + 0.044715 * x * x)))

    def loss(self, logits, targets):
        logits -= logits.max(-1, keepdims=True)
        return (np.log(np.exp(logits).sum(-1)) - logits[np.arange(len(targets)), targets]).mean()


def perplexity(backend, weights, tokens):
    def normalise(x, name):
        return backend.normalise(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    length = len(tokens) - 1
    visible = np.tri(length, dtype=bool)
    x = weights["wte.weight"][tokens[:-1]] + weights["wpe.weight"][:length]
    for layer in (f"h.{number}" for number in range(LAYERS)):
        projected = linear(normalise(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        query, key, value = projected.reshape(length, 3, HEADS, -1).transpose(1, 2, 0, 3)
        attended = backend.attend(query @ key.swapaxes(1, 2), visible) @ value
        x += linear(attended.swapaxes(0, 1).reshape(length, -1), f"{layer}.attn.c_proj")
        hidden = normalise(x, f"{layer}.ln_2") @ weights[f"{layer}.mlp.c_fc.weight"]
        x += linear(
            backend.activate(hidden, weights[f"{layer}.mlp.c_fc.bias"]), f"{layer}.mlp.c_proj"
        )
    return np.exp(backend.loss(normalise(x, "ln_f") @ weights["wte.weight"].T, tokens[1:]))


def main():
    stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
    weights = {name.removeprefix("transformer."): array for name, array in stored.items()}
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokens = tokenizer.encode(TEXT).ids
    for name, backend in [("fastact", WithFastact()), ("NumPy", WithNumPy())]:
        run = partial(perplexity, backend, weights, tokens)
        seconds = min(timeit.repeat(run, number=1, repeat=5))
        print(f"{name:8} perplexity {run():.3f} on {len(tokens)} tokens in {seconds:.3f} s")


if __name__ == "__main__":
    main()
