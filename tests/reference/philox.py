"""Philox4x32-7 as its paper defines it, and the fractions that the manual derives from it."""

import numpy as np

WORD = 2**32


def philox(counter, key):
    """Four words from four and two. Those of the counter may be arrays."""
    counter = [np.asarray(word, np.uint64) for word in counter]
    for _ in range(7):
        high0, low0 = np.divmod(counter[0] * np.uint64(0xD2511F53), np.uint64(WORD))
        high1, low1 = np.divmod(counter[2] * np.uint64(0xCD9E8D57), np.uint64(WORD))
        keys = [np.uint64(word) for word in key]
        counter = [high1 ^ counter[1] ^ keys[0], low1, high0 ^ counter[3] ^ keys[1], low0]
        key = [(key[0] + 0x9E3779B9) % WORD, (key[1] + 0xBB67AE85) % WORD]
    return counter


def fractions(count, seed, first_block=0):
    """Of so many items, to the 53 binary digits that a float64 holds."""
    blocks, digits = first_block + np.arange(count // 128 + 1)[:, None], np.arange(53)
    words = philox([blocks % WORD, blocks // WORD, digits, 0], [seed % WORD, seed // WORD])
    bits = np.unpackbits(np.stack(words, -1).astype("<u4").view(np.uint8), -1, bitorder="little")
    return (0.5 ** (digits + 1) @ bits).ravel()[:count]
