"""An LSTM and a GRU. Time is the first axis, and the one-hot input's weights include the biases."""

import numpy as np
from parts import Chain, Layer, Linear, matmul, one_hot


def rows(array):
    return array.reshape(-1, array.shape[-1])


class Recurrent(Layer):
    def __init__(self, layers, parameters, alphabet, options):
        dropout = layers.Dropout(options.dropout, in_place=False)
        self.head = Chain([dropout, Linear(parameters, options.width, alphabet)])
        self.loss = layers.loss

    def learn(self, inputs, targets):
        """Returns the loss, and leaves its gradient in the parameters."""
        h = self.forward(inputs.T)
        loss, grad = self.loss(self.head.forward(rows(h)), targets.T.ravel())
        self.backward(self.head.backward(grad).reshape(h.shape))
        return loss


class Lstm(Recurrent):
    """h and the input lie side by side, so that one product gives the gates."""

    def __init__(self, layers, parameters, alphabet, options):
        super().__init__(layers, parameters, alphabet, options)
        steps, batch, width = options.length, options.batch, options.width
        self.cells = [layers.LstmCell() for _ in range(steps)]
        self.weight = parameters.new(width + alphabet, 4 * width, spread=width**-0.5)
        self.both = np.zeros((steps + 1, batch, width + alphabet), np.float32)
        self.h, self.x = np.split(self.both, [width], axis=-1)
        self.c = np.zeros((steps + 1, batch, width), np.float32)
        self.gates = np.zeros((steps, batch, 4 * width), np.float32)

    def forward(self, inputs):
        one_hot(inputs, self.x[:-1])
        for t, cell in enumerate(self.cells):
            gates = matmul(self.both[t], self.weight.value, self.gates[t])
            cell.forward(gates, self.c[t], self.h[t + 1], self.c[t + 1])
        return self.h[1:]

    def backward(self, grad_outputs):
        grad_h, grad_c = np.zeros((2, *grad_outputs[0].shape), np.float32)
        to_h = self.weight.value[: grad_h.shape[1]].T
        for cell, grad_output in zip(reversed(self.cells), grad_outputs[::-1], strict=True):
            grad_h += grad_output
            matmul(cell.backward(grad_h, grad_c), to_h, grad_h)
        matmul(rows(self.both[:-1]).T, rows(self.gates), self.weight.grad)


class Gru(Recurrent):
    def __init__(self, layers, parameters, alphabet, options):
        super().__init__(layers, parameters, alphabet, options)
        steps, batch, width = options.length, options.batch, options.width
        self.cells = [layers.GruCell() for _ in range(steps)]
        self.from_x = parameters.new(alphabet, 3 * width, spread=width**-0.5)
        self.from_h = parameters.new(width, 3 * width, spread=width**-0.5)
        self.x = np.zeros((steps, batch, alphabet), np.float32)
        self.h = np.zeros((steps + 1, batch, width), np.float32)
        self.input_gates, self.hidden_gates = np.zeros((2, steps, batch, 3 * width), np.float32)

    def forward(self, inputs):
        matmul(rows(one_hot(inputs, self.x)), self.from_x.value, rows(self.input_gates))
        for t, cell in enumerate(self.cells):
            hidden_gates = matmul(self.h[t], self.from_h.value, self.hidden_gates[t])
            cell.forward(self.input_gates[t], hidden_gates, self.h[t], self.h[t + 1])
        return self.h[1:]

    def backward(self, grad_outputs):
        grad_h, through_gates = np.zeros((2, *grad_outputs[0].shape), np.float32)
        to_h = self.from_h.value.T
        for cell, grad_output in zip(reversed(self.cells), grad_outputs[::-1], strict=True):
            grad_h += grad_output
            grad_hidden_gates = cell.backward(grad_h)
            grad_h += matmul(grad_hidden_gates, to_h, through_gates)
        matmul(rows(self.x).T, rows(self.input_gates), self.from_x.grad)
        matmul(rows(self.h[:-1]).T, rows(self.hidden_gates), self.from_h.grad)
