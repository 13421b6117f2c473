"""One transformer block, as in GPT-2. Its layers see a row for each character of the batch."""

import numpy as np
from parts import Chain, Layer, Linear, matmul, one_hot

HEADS = 4


class Attention(Layer):
    """From queries, keys and values side by side, to each head's mix of values."""

    def __init__(self, layers, options):
        self.split = options.batch, options.length, -1, HEADS, options.width // HEADS
        self.square = options.batch, HEADS, options.length, options.length
        softmax = layers.CausalSoftmax(options.length, temperature=self.split[-1] ** 0.5)
        self.weigh = Chain([softmax, layers.Dropout(options.dropout, in_place=False)])

    def heads(self, rows):
        """Views with the axes (batch, head, position, feature)."""
        return rows.reshape(self.split).transpose(2, 0, 3, 1, 4)

    def forward(self, x):
        self.x, y = x, self.array("y", (len(x), x.shape[1] // 3))
        query, key, value = self.heads(x)
        scores = matmul(query, key.swapaxes(2, 3), self.array("scores", self.square))
        self.weights = self.weigh.forward(scores)
        matmul(self.weights, value, *self.heads(y))
        return y

    def backward(self, grad):
        grad_x, (grad,) = self.array("grad_x", self.x.shape), self.heads(grad)
        query, key, value = self.heads(self.x)
        grad_query, grad_key, grad_value = self.heads(grad_x)
        matmul(self.weights.swapaxes(2, 3), grad, grad_value)
        grad_scores = self.weigh.backward(matmul(grad, value.swapaxes(2, 3), out=self.weights))
        matmul(grad_scores, key, grad_query)
        matmul(grad_scores.swapaxes(2, 3), query, grad_key)
        return grad_x


class Residual(Chain):
    """Adds its input to its layers' result. The last is a dropout, and works in place."""

    def forward(self, x):
        y = super().forward(x)
        return np.add(y, x, out=y)

    def backward(self, grad):
        *rest, dropout = self
        grad_x = Chain(rest).backward(dropout.backward(grad, out=dropout.y))
        return np.add(grad_x, grad, out=grad_x)


class Transformer(Layer):
    def __init__(self, layers, parameters, alphabet, options):
        width, self.loss = options.width, layers.loss
        self.letters = parameters.new(alphabet, width, spread=0.3)
        self.places = parameters.new(options.length, width, spread=0.1)

        def norm():
            return layers.Norm(parameters.new(width, mean=1), parameters.new(width))

        attend = [
            Linear(parameters, width, 3 * width),
            Attention(layers, options),
            Linear(parameters, width, width),
        ]
        think = [
            Linear(parameters, width, 4 * width),
            layers.Gelu(parameters.new(4 * width)),
            Linear(parameters, 4 * width, width),
        ]
        block = [
            Residual([norm(), *each, layers.Dropout(options.dropout)]) for each in (attend, think)
        ]
        self.layers = Chain([*block, norm(), Linear(parameters, width, alphabet)])

    def learn(self, inputs, targets):
        """Returns the loss, and leaves its gradient in the parameters."""
        alphabet, width = self.letters.value.shape
        chosen = one_hot(inputs.ravel(), self.array("chosen", (inputs.size, alphabet)))
        x = self.array("x", (*inputs.shape, width))
        self.letters.value.take(inputs, axis=0, out=x, mode="clip")  # the default mode would copy
        x += self.places.value
        loss, grad = self.loss(self.layers.forward(x.reshape(-1, width)), targets.ravel())
        grad = self.layers.backward(grad)
        matmul(chosen.T, grad, self.letters.grad)
        grad.reshape(x.shape).sum(axis=0, out=self.places.grad)
        return loss
