"""Philox4x32-10 as its paper defines it, and the mask that the manual derives from it."""

import numpy as np

WORD = 2**32


def philox(counter, key):
    """Four words from four and two, each of which may be an array."""
    counter = [np.asarray(word, np.uint64) for word in counter]
    for _ in range(10):
        high0, low0 = np.divmod(counter[0] * np.uint64(0xD2511F53), np.uint64(WORD))
        high1, low1 = np.divmod(counter[2] * np.uint64(0xCD9E8D57), np.uint64(WORD))
        keys = [np.uint64(word) for word in key]
        counter = [high1 ^ counter[1] ^ keys[0], low1, high0 ^ counter[3] ^ keys[1], low0]
        key = [(key[0] + 0x9E3779B9) % WORD, (key[1] + 0xBB67AE85) % WORD]
    return counter


def kept(indices, p, seed):
    blocks, places = np.divmod(np.asarray(indices, np.int64), 4)
    words = philox([blocks % WORD, blocks // WORD, 0, 0], [seed % WORD, seed // WORD])
    return np.choose(places, words) >= int(p * WORD)
