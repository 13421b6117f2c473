"""The softmax family, the losses and the layers in PyTorch's operators, by fastact's keywords."""

import torch
from torch.nn import functional

aten = torch.ops.aten


def _scores(x, temperature, bias, out=None):
    if isinstance(temperature, float) and bias is not None:
        return torch.add(bias, x, alpha=1 / temperature, out=out)
    if temperature is not None:
        x = torch.mul(x, 1 / temperature, out=out)
    return x if bias is None else torch.add(x, bias, out=out)


def _over(x, temperature):
    return x if temperature is None else x.mul_(1 / temperature)


def softmax(x, axis, temperature=None, bias=None, out=None):
    return torch.softmax(_scores(x, temperature, bias, out), axis, out=out)


def log_softmax(x, axis, temperature=None, bias=None, out=None):
    return torch.log_softmax(_scores(x, temperature, bias, out), axis, out=out)


def logsumexp(x, axis, b=None, bias=None, keepdims=False):
    x = _scores(x, None, bias)
    if b is None:
        return torch.logsumexp(x, axis, keepdims)
    top = x.amax(axis, True)
    result = (x - top).exp_().mul_(b).sum(axis, True).log_().add_(top)
    return result if keepdims else result.squeeze(axis)


def softmax_backward(grad, y, axis, temperature=None, out=None):
    into = {} if out is None else {"grad_input": out}
    return _over(torch._softmax_backward_data(grad, y, axis, y.dtype, **into), temperature)


def log_softmax_backward(grad, y, axis, temperature=None, out=None):
    return _over(torch._log_softmax_backward_data(grad, y, axis, y.dtype, out=out), temperature)


def logsumexp_backward(grad, x, axis, b=None, bias=None, out=None):
    p = softmax(x, axis, None, bias, out)
    if b is None:
        return p.mul_(grad.unsqueeze(axis))
    return p.mul_(grad.unsqueeze(axis) / p.mul_(b).sum(axis, True))


def softmax_entropy(x, axis, temperature=None, bias=None, keepdims=False):
    log_p = log_softmax(x, axis, temperature, bias)
    return log_p.exp().mul_(log_p).sum(axis, keepdims).neg_()


def softmax_entropy_backward(grad, x, axis, temperature=None, bias=None, out=None):
    log_p = log_softmax(x, axis, temperature, bias)
    result = softmax_backward(log_p, log_p.exp(), axis, temperature, out)
    return result.mul_(-grad.unsqueeze(axis))


def sparsemax(x, axis, bias=None, out=None):
    x = _scores(x, None, bias)
    ranked = x.movedim(axis, -1).sort(descending=True).values
    sums = ranked.to(torch.promote_types(x.dtype, torch.float32)).cumsum_(-1).sub_(1)
    level = sums.div_(torch.arange(1, x.shape[axis] + 1)).amax(-1).unsqueeze(axis)
    return torch.sub(x, level.to(x.dtype), out=out).relu_()


def sparsemax_backward(grad, y, axis, out=None):
    kept = y.sign()
    mean = torch.mul(grad, kept, out=out).sum(axis, True) / kept.sum(axis, True)
    return torch.sub(grad, mean, out=out).mul_(kept)


class Groups:
    """Uneven groups along axis 0, with the indices that a program would keep."""

    def __init__(self, offsets, numbers, like):
        self.numbers = numbers if offsets is None else torch.repeat_interleave(offsets.diff())
        self.index = self.numbers.view(-1, *[1] * (like.ndim - 1)).expand(like.shape)
        self.shape = (int(self.numbers.max()) + 1, *like.shape[1:])

    def max(self, x):
        return x.new_full(self.shape, -torch.inf).scatter_reduce_(0, self.index, x, "amax")

    def sum(self, x):
        return x.new_zeros(self.shape).scatter_add_(0, self.index, x)

    def spread(self, each):
        return each.index_select(0, self.numbers)


def grouped_softmax(x, axis, groups, out=None):
    terms = torch.sub(x, groups.spread(groups.max(x)), out=out).exp_()
    return terms.div_(groups.spread(groups.sum(terms)))


def grouped_logsumexp(x, axis, groups):
    top = groups.max(x)
    return groups.sum(groups.spread(top).neg_().add_(x).exp_()).log_().add_(top)


def grouped_log_softmax(x, axis, groups, out=None):
    return torch.sub(x, groups.spread(grouped_logsumexp(x, axis, groups)), out=out)


def grouped_softmax_backward(grad, y, axis, groups, out=None):
    dots = groups.sum(torch.mul(grad, y, out=out))
    return torch.sub(grad, groups.spread(dots), out=out).mul_(y)


def grouped_log_softmax_backward(grad, y, axis, groups, out=None):
    return torch.addcmul(grad, y.exp(), groups.spread(groups.sum(grad)), value=-1, out=out)


def grouped_logsumexp_backward(grad, x, axis, groups, out=None):
    terms = torch.sub(x, groups.spread(groups.max(x)), out=out).exp_()
    return terms.mul_(groups.spread(grad / groups.sum(terms)))


def _reduce(losses, axis, sample_weight, reduction):
    """The result, and how much each row's loss counts in it."""
    share = 1
    if sample_weight is not None:
        losses, share = losses * sample_weight, sample_weight.unsqueeze(axis)
    if reduction == "none":
        return losses, share
    if sample_weight is None:
        return losses.mean(), 1 / losses.numel()
    usual = sample_weight.mean()
    return losses.mean() / usual, share / usual / losses.numel()


def _cross_entropy(log_p, target, axis, sample_weight, reduction):
    if target.ndim == log_p.ndim:
        return _reduce((log_p * target).sum(axis).neg_(), axis, sample_weight, reduction)
    if sample_weight is None and reduction == "mean" and log_p.ndim == 2 and axis in (1, -1):
        return torch._C._nn.nll_loss(log_p, target, None, 1), 1 / len(target)
    losses = log_p.gather(axis, target.unsqueeze(axis)).squeeze(axis).neg_()
    return _reduce(losses, axis, sample_weight, reduction)


def cross_entropy(
    logits, target, axis, temperature=None, bias=None, sample_weight=None, reduction="mean"
):
    log_p = log_softmax(logits, axis, temperature, bias)
    return _cross_entropy(log_p, target, axis, sample_weight, reduction)[0]


def cross_entropy_with_grad(
    logits, target, axis, temperature=None, bias=None, sample_weight=None, reduction="mean",
    out=None,
):  # fmt: skip
    log_p = log_softmax(logits, axis, temperature, bias, out)
    loss, share = _cross_entropy(log_p, target, axis, sample_weight, reduction)
    if target.ndim == logits.ndim:
        grad = log_p.exp_().sub_(target)
    else:
        grad = log_p.exp_().scatter_(axis, target.unsqueeze(axis), -1, reduce="add")
    return loss, grad.mul_(share if temperature is None else share / temperature)


def _divergence(logits, target_logits, axis, temperature, out=None):
    log_q = log_softmax(logits, axis, temperature, None, out)
    log_p = log_softmax(target_logits, axis, temperature)
    p = log_p.exp()
    return log_p.sub_(log_q).mul_(p).sum(axis), log_q, p


def kl_div_with_logits(
    logits, target_logits, axis, temperature=None, sample_weight=None, reduction="mean"
):
    losses = _divergence(logits, target_logits, axis, temperature)[0]
    return _reduce(losses, axis, sample_weight, reduction)[0]


def kl_div_with_grad(
    logits, target_logits, axis, temperature=None, sample_weight=None, reduction="mean", out=None
):
    losses, log_q, p = _divergence(logits, target_logits, axis, temperature, out)
    loss, share = _reduce(losses, axis, sample_weight, reduction)
    return loss, log_q.exp_().sub_(p).mul_(share if temperature is None else share / temperature)


def binary_cross_entropy_with_logits(logits, target, weight=None, reduction="mean"):
    number = ("none", "mean", "sum").index(reduction)
    return torch.binary_cross_entropy_with_logits(logits, target, weight, None, number)


def binary_cross_entropy_with_grad(logits, target, weight=None, reduction="mean", out=None):
    loss = binary_cross_entropy_with_logits(logits, target, weight, reduction)
    grad = torch.sigmoid(logits, out=out).sub_(target)
    grad = grad if weight is None else grad.mul_(weight)
    return loss, grad.mul_(1 / logits.numel()) if reduction == "mean" else grad


def _along(weight, x, axis):
    return weight.view([-1 if k == axis % x.ndim else 1 for k in range(x.ndim)])


def prelu(x, weight, axis, out=None):
    return aten._prelu_kernel.default(x, _along(weight, x, axis))


def prelu_backward(grad, x, weight, axis, out=None):
    slopes = _along(weight, x, axis)
    grad_x, terms = aten._prelu_kernel_backward.default(grad, x, slopes)
    return grad_x, terms.sum_to_size(slopes.shape)


def _last(x, axis):
    return x if axis == -1 else x.movedim(axis, -1)


def _back(x, axis):
    return x if axis == -1 else x.movedim(-1, axis)


def layer_norm(x, axis, weight=None, bias=None, eps=1e-5, out=None):
    return _back(torch.layer_norm(_last(x, axis), [x.shape[axis]], weight, bias, eps), axis)


def _moments(x, axis, eps=1e-5, **_):
    _, mean, scale = torch.native_layer_norm(_last(x, axis), [x.shape[axis]], None, None, eps)
    return mean, scale, x.new_ones(x.shape[axis])


def layer_norm_backward(grad, x, axis, weight=None, eps=1e-5, saved=None, out=None):
    mean, scale, ones = saved
    weight = ones if weight is None else weight
    grad_x, *sums = aten.native_layer_norm_backward.default(
        _last(grad, axis), _last(x, axis), ones.shape, mean, scale, weight, ones, [True] * 3
    )
    return _back(grad_x, axis), *sums


def _rms_scale(x, axis, eps):
    length = torch.linalg.vector_norm(x, dim=axis, keepdim=True)
    return length.square_().div_(x.shape[axis]).add_(eps).rsqrt_()


def rms_norm(x, axis, weight=None, eps=1e-6, out=None):
    """Faster than `torch.rms_norm`, which makes three temporaries."""
    unit = torch.mul(x, _rms_scale(x, axis, eps), out=out)
    return unit if weight is None else unit.mul_(_along(weight, x, axis))


def rms_norm_backward(grad, x, axis, weight=None, eps=1e-6, out=None):
    scale = _rms_scale(x, axis, eps)
    unit = x * scale
    terms = torch.mul(grad, unit, out=out)
    grad_weight = _last(terms, axis).reshape(-1, x.shape[axis]).sum(0)
    if weight is not None:
        terms, grad = terms.mul_(_along(weight, x, axis)), grad * _along(weight, x, axis)
    mean = terms.mean(axis, True)
    return torch.addcmul(grad, unit, mean, value=-1, out=out).mul_(scale), grad_weight


def dropout(x, seed, p=0.5, out=None):
    return functional.dropout(x, p)


def dropout_backward(grad, seed, p=0.5, saved=None, out=None):
    return torch.mul(grad, saved, out=out)


def _lstm_state(gates, c, out=None):
    i, f, _, o = gates.sigmoid().chunk(4, -1)
    g = gates.chunk(4, -1)[2].tanh()
    return i, f, g, o, torch.mul(f, c, out=out).addcmul_(i, g)


def lstm_cell(gates, c, out=(None, None)):
    *_, o, c_next = _lstm_state(gates, c, out[1])
    return torch.tanh(c_next, out=out[0]).mul_(o), c_next


def lstm_cell_backward(grad_h, grad_c, gates, c, out=(None, None)):
    i, f, g, o, c_next = _lstm_state(gates, c, out[1])
    squashed = c_next.tanh_()
    to_c = aten.tanh_backward(grad_h * o, squashed).add_(grad_c)
    parts = [
        aten.sigmoid_backward(to_c * g, i),
        aten.sigmoid_backward(to_c * c, f),
        aten.tanh_backward(to_c * i, g),
        aten.sigmoid_backward(squashed.mul_(grad_h), o),
    ]
    return torch.cat(parts, -1, out=out[0]), torch.mul(to_c, f, out=out[1])


def _gru_state(input_gates, hidden_gates, h):
    both = 2 * h.shape[-1]
    r, z = (input_gates[..., :both] + hidden_gates[..., :both]).sigmoid_().chunk(2, -1)
    return r, z, torch.addcmul(input_gates[..., both:], r, hidden_gates[..., both:]).tanh_()


def gru_cell(input_gates, hidden_gates, h, out=None):
    _, z, n = _gru_state(input_gates, hidden_gates, h)
    return torch.lerp(n, h, z, out=out)


def gru_cell_backward(grad, input_gates, hidden_gates, h, out=(None, None, None)):
    r, z, n = _gru_state(input_gates, hidden_gates, h)
    to_h = torch.mul(grad, z, out=out[2])
    to_n = aten.tanh_backward(grad - to_h, n)
    to_z = aten.sigmoid_backward((h - n).mul_(grad), z)
    to_r = aten.sigmoid_backward(to_n * hidden_gates.chunk(3, -1)[2], r)
    to_inputs = torch.cat([to_r, to_z, to_n], -1, out=out[0])
    return to_inputs, torch.cat([to_r, to_z, to_n.mul_(r)], -1, out=out[1]), to_h


# What PyTorch's forward operator leaves for the backward one.
SAVED = {
    "layer_norm_backward": _moments,
    "dropout_backward": lambda grad, p=0.5, **_: functional.dropout(torch.ones_like(grad), p),
}
