"""An unmodified Hugging Face model on PyTorch's kernels and on fastact's: calls, logits and time.

    pip install torch transformers && python examples/hugging_face.py

The first run downloads distilbert/distilgpt2 (350 MB, Apache 2.0) from Hugging Face.
"""

import copy
import time

from transformers import AutoModelForCausalLM, AutoTokenizer

import fastact.torch

MODEL = "distilbert/distilgpt2"
TEXT = """The night train crosses the mountains while its passengers sleep. It stops twice, at towns
that few of them will ever see by daylight, to take on mail and a fresh driver. Towards morning the
line comes down beside a river, the guard walks through with tea, and people lift the blinds to find
that the snow has gone and the orchards are in flower. By nine they are in the capital, a little
stiff, and most of them go straight to work.""".replace("\n", " ")


def step(model, tokens):
    start = time.perf_counter()
    model.zero_grad()
    output = model(tokens, labels=tokens)
    output.loss.backward()
    return time.perf_counter() - start, output


def main():
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids
    expected = model(tokens).logits.detach()

    # GPT-2 writes its GELU as eight operators, of which enable() alone gets only the tanh.
    swapped = fastact.torch.swap_activations(copy.deepcopy(model))
    ways = {
        "PyTorch": (fastact.torch.disable, model),
        "enable()": (fastact.torch.enable, model),
        "swap_activations(model)": (fastact.torch.enable, swapped),
    }
    runs = {name: [] for name in ways}
    for _ in range(3):  # in turns, since the first steps of a process are slow
        for name, (switch, its_model) in ways.items():
            switch()
            before = fastact.torch.call_counts()
            seconds, output = step(its_model, tokens)
            error = (output.logits - expected).abs().max() / expected.abs().max()
            calls = fastact.torch.call_counts() - before
            runs[name].append((seconds, output.loss.item(), error.item(), calls))

    for name, its_runs in runs.items():
        seconds, loss, error, calls = min(its_runs)
        print(f"{name}: {seconds:.3f} s forward and backward on {tokens.numel()} tokens")
        print(f"  loss {loss:.5f}, logits within {error:.1e} of PyTorch's")
        print(f"  {calls.total()} calls reached fastact")
        for operator, count in calls.items():
            print(f"    {operator}: {count}")


if __name__ == "__main__":
    main()
