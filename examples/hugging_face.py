"""An unmodified Hugging Face model on PyTorch's kernels and on fastact's: calls, logits and time.

    pip install torch transformers && python examples/hugging_face.py

The first run downloads distilbert/distilgpt2 (350 MB, Apache 2.0) from Hugging Face.
"""

import timeit

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import fastact.torch

MODEL = "distilbert/distilgpt2"
TEXT = """The night train crosses the mountains while its passengers sleep. It stops twice, at towns
that few of them will ever see by daylight, to take on mail and a fresh driver. Towards morning the
line comes down beside a river, the guard walks through with tea, and people lift the blinds to find
that the snow has gone and the orchards are in flower. By nine they are in the capital, a little
stiff, and most of them go straight to work.""".replace("\n", " ")


def main():
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids

    def step():
        model.zero_grad()
        output = model(tokens, labels=tokens)
        output.loss.backward()
        return output

    expected = step().logits.detach()
    for name, prepare in {
        "PyTorch": fastact.torch.disable,
        "enable()": fastact.torch.enable,
        # GPT-2 writes its GELU as eight operators, of which enable() alone gets only the tanh.
        "swap_activations(model)": lambda: fastact.torch.swap_activations(model),
    }.items():
        prepare()
        before = fastact.torch.call_counts()
        output = step()
        calls = fastact.torch.call_counts() - before
        error = torch.max((output.logits - expected).abs()) / expected.abs().max()
        seconds = min(timeit.repeat(step, number=1, repeat=3))
        print(f"{name}: {seconds:.3f} s forward and backward on {tokens.numel()} tokens")
        print(f"  loss {output.loss:.5f}, logits within {error:.1e} of PyTorch's")
        print(
            f"  {calls.total()} calls reached fastact",
            *(f"{k}: {n}" for k, n in calls.items()),
            sep="\n    ",
        )


if __name__ == "__main__":
    main()
