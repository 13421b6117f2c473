import fastact.torch

from . import torch_autograd


def forms(case, a, threads):
    fastact.set_num_threads(threads)
    return torch_autograd.forms(case, a, threads, fastact.torch)
