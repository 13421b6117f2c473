"""Fit every polynomial and table of the kernels and write coefficients.h.

python tools/fit_coefficients.py            # rewrite the header
python tools/fit_coefficients.py --check    # fail if the header differs
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import mpmath as mp

HEADER = Path(__file__).parents[1] / "fastact" / "_kernels" / "coefficients.h"
GRID_POINTS = 1200
EXCHANGES = 12

mp.mp.dps = 60
SLACK = mp.mpf("1.002")  # on a reduced argument, for the rounding of x / ln 2
Function = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Precision:
    bits: int
    digits: int
    exp_terms: dict[int, tuple[int, int, int]]  # table bits -> terms of exp, expm1 and the divisor
    tanh_terms: int
    log_terms: int
    tail_terms: tuple[int, int]
    tail_end: float  # the Gaussian tail underflows beyond this
    shrink_terms: tuple[int, int]
    shrink_end: float  # tanh rounds to 1 beyond this

    def round(self, value: mp.mpf, spare_digits: int = 0) -> mp.mpf:
        with mp.workprec(self.digits - spare_digits):
            return +value

    def literals(self, values: Sequence[mp.mpf]) -> str:
        texts = [float(self.round(value)).hex() for value in values]
        short = [
            head.rstrip("0").rstrip(".") + "p" + tail
            for head, tail in (t.split("p") for t in texts)
        ]
        lines = [", ".join(short[start : start + 4]) for start in range(0, len(short), 4)]
        return lines[0] if len(values) == 1 else "".join(f"\n    {line}," for line in lines) + "\n"


PRECISIONS = [
    Precision(
        bits=32,
        digits=24,
        exp_terms={0: (6, 5, 2), 3: (3, 3, 1), 5: (2, 2, 0)},
        tanh_terms=2,
        log_terms=4,
        tail_terms=(4, 5),
        tail_end=13.3,
        shrink_terms=(5, 4),
        shrink_end=8.0,
    ),
    Precision(
        bits=64,
        digits=53,
        exp_terms={0: (11, 10, 5), 4: (6, 6, 2)},
        tanh_terms=6,
        log_terms=9,
        tail_terms=(10, 10),
        tail_end=37.7,
        shrink_terms=(9, 9),
        shrink_end=18.0,
    ),
]


@dataclass(frozen=True)
class Fit:
    numerator: list[mp.mpf]
    denominator: list[mp.mpf]
    error: mp.mpf

    def monic(self) -> "Fit":
        """The same, with 1 as the denominator's leading coefficient."""
        lead = self.denominator[-1]
        return Fit(
            [c / lead for c in self.numerator], [c / lead for c in self.denominator], self.error
        )


def evaluate(coefficients: Sequence[mp.mpf], x: mp.mpf) -> mp.mpf:
    return mp.fsum(c * x**k for k, c in enumerate(coefficients))


def remez(
    target: Function, weight: Function, place: Function, terms: int, denominator_terms: int = 1
) -> Fit:
    """Minimise the largest weight * |P / Q - target|, with Q(0) = 1, on place([0, 1])."""
    grid = [place(mp.sin(mp.pi / 2 * (i + 0.5) / GRID_POINTS) ** 2) for i in range(GRID_POINTS)]
    values, weights = [target(x) for x in grid], [weight(x) for x in grid]
    count = terms + denominator_terms
    nodes = [int((k + 0.3) / (count - 0.3) * GRID_POINTS) for k in range(count)]
    denominator = [mp.mpf(1)]
    for _ in range(EXCHANGES):
        # The levelled error multiplies Q, so solve again with each better Q.
        for _ in range(4):
            rows = [
                [grid[i] ** k for k in range(terms)]
                + [-values[i] * grid[i] ** k for k in range(1, denominator_terms)]
                + [(-1) ** n * evaluate(denominator, grid[i]) / weights[i]]
                for n, i in enumerate(nodes)
            ]
            solution = list(mp.lu_solve(rows, [values[i] for i in nodes]))
            numerator, denominator = solution[:terms], [mp.mpf(1), *solution[terms:-1]]
        errors = [
            w * (evaluate(numerator, x) / evaluate(denominator, x) - value)
            for x, value, w in zip(grid, values, weights, strict=True)
        ]
        runs = groupby(range(GRID_POINTS), key=lambda i: errors[i] > 0)
        peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
        while len(peaks) > count:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if peaks == nodes:
            break
        nodes = peaks
    return Fit(numerator, denominator, max(map(abs, errors)))


def polynomial(precision: Precision, name: str, coefficients: Sequence[mp.mpf]) -> str:
    literals = precision.literals(coefficients)
    return f"constexpr Polynomial<{len(coefficients)}> {name}{{{{{literals}}}}};"


def comment(precision: Precision, identity: str, fit: Fit) -> str:
    return (
        f"// {identity}; error {float(fit.error * 2**precision.digits):.2f} * 2^-{precision.digits}"
    )


def exponentials(precision: Precision, table_bits: int) -> Iterator[str]:
    size = 2**table_bits
    reach = mp.ln2 / (2 * size) * SLACK
    exp_terms, expm1_terms, divisor_terms = precision.exp_terms[table_bits]

    def place(t: mp.mpf) -> mp.mpf:
        return reach * (2 * t - 1)

    powers = [mp.mpf(2) ** (mp.mpf(j) / size) for j in range(size)]
    errors = [power / precision.round(power) - 1 for power in powers]
    yield f"// 2^(j / {size}) = POWERS[j] * (1 + POWER_ERRORS[j])"
    yield f"alignas(64) constexpr real POWERS[] = {{{precision.literals(powers)}}};"
    yield f"alignas(64) constexpr real POWER_ERRORS[] = {{{precision.literals(errors)}}};"

    fit = remez(lambda r: mp.expm1(r) / r, lambda r: abs(r) / mp.exp(r), place, exp_terms)
    yield comment(precision, f"exp(r) = 1 + r * P(r), |r| <= ln 2 / {2 * size}", fit)
    yield polynomial(precision, "exp_series", fit.numerator)

    fit = remez(
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / abs(mp.expm1(r)), place, expm1_terms
    )
    yield comment(precision, "expm1(r) = r + r^2 * P(r)", fit)
    yield polynomial(precision, "expm1_series", fit.numerator)

    # r / expm1(r) is -r / 2 plus an even function, so it needs half as many terms as exp(r).
    def even(r: mp.mpf) -> mp.mpf:
        return r / mp.expm1(r) + r / 2

    def weight(r: mp.mpf) -> mp.mpf:
        return mp.expm1(r) ** 2 / (r * mp.exp(r))

    if divisor_terms:
        fit = remez(
            lambda z: (even(mp.sqrt(z)) - 1) / z,
            lambda z: z * weight(mp.sqrt(z)),
            lambda t: t * reach**2,
            divisor_terms,
        )
        divisor = [1, -0.5, *(c for term in fit.numerator for c in (term, 0))][:-1]
    else:
        fit = remez(even, weight, lambda t: t * reach, 1)
        divisor = [*fit.numerator, -0.5]
    yield comment(precision, "exp(r) = 1 + r / P(r)", fit)
    yield polynomial(precision, "exp_divisor", divisor)


def hyperbolic_tangent(precision: Precision) -> Iterator[str]:
    def ratio(z: mp.mpf) -> mp.mpf:
        return mp.tanh(mp.sqrt(z)) / mp.sqrt(z)

    reach = mp.ln2 / 4 * SLACK
    fit = remez(
        lambda z: (ratio(z) - 1) / z,
        lambda z: z / ratio(z),
        lambda t: t * reach**2,
        precision.tanh_terms,
    )
    yield comment(precision, "tanh(r) = r * P(r^2), |r| <= ln 2 / 4", fit)
    yield polynomial(precision, "tanh_series", [1, *fit.numerator])

    end = mp.mpf(precision.shrink_end)
    fit = remez(
        lambda z: z / (1 - ratio(z)) - z,
        lambda z: (1 - ratio(z)) / z,
        lambda t: (end * t / (2 - t)) ** 2,
        *precision.shrink_terms,
    )
    yield f"constexpr real SHRINK_END = {precision.literals([end])};"
    yield comment(precision, "a - tanh(a) = a^3 / (a^2 + P(a^2) / Q(a^2)), a <= SHRINK_END", fit)
    yield polynomial(precision, "shrink_numerator", fit.numerator)
    yield polynomial(precision, "shrink_denominator", fit.denominator)


def logarithm(precision: Precision) -> Iterator[str]:
    def series(z: mp.mpf) -> mp.mpf:
        return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    fit = remez(series, lambda z: z / 2, lambda t: t / 9, precision.log_terms)
    yield comment(precision, "2 atanh(s) = 2 s + s^3 * P(s^2), s <= 1/3", fit)
    yield polynomial(precision, "atanh_series", fit.numerator)


def gaussian_tail(precision: Precision) -> Iterator[str]:
    # The kernels' density is built on two rounded constants. Fitting to it cancels their errors.
    peak, rate = precision.round(mp.npdf(0)), mp.ln2 / precision.round(mp.ln2)

    def hazard(a: mp.mpf) -> mp.mpf:
        return peak * mp.exp(-rate * a * a / 2) / mp.ncdf(-a)

    fit = remez(
        lambda a: hazard(a) - a,
        lambda a: 1 / hazard(a),
        lambda t: 3 * t / (1 + 3 / precision.tail_end - t),
        *precision.tail_terms,
    ).monic()
    yield comment(precision, "Phi(-a) = density(a) / (a + P(a) / Q(a))", fit)
    yield polynomial(precision, "tail_numerator", fit.numerator)
    yield polynomial(precision, "tail_denominator", fit.denominator)


def split_ln2(precision: Precision) -> Iterator[str]:
    yield "// Without FMA, n * LN2_HIGH is exact only if the constant ends in zeros."
    for directive, spare_digits in (("#if HAS_FMA", 0), ("#else", 11)):
        high = precision.round(mp.ln2, spare_digits)
        yield directive
        yield f"constexpr real LN2_HIGH = {precision.literals([high])};"
        yield f"constexpr real LN2_LOW = {precision.literals([mp.ln2 - high])};"
    yield "#endif"


def header() -> Iterator[str]:
    yield "// Written by tools/fit_coefficients.py; do not edit. Errors are relative, unrounded."
    yield '#pragma once\n\n#include "simd/vector.h"\n\nnamespace fastact {'
    for precision in PRECISIONS:
        yield f"\n#if FASTACT_BITS == {precision.bits}"
        yield from split_ln2(precision)
        yield from logarithm(precision)
        yield from hyperbolic_tangent(precision)
        yield from gaussian_tail(precision)
        for table_bits in precision.exp_terms:
            yield f"#if TABLE_BITS == {table_bits}"
            yield from exponentials(precision, table_bits)
            yield "#endif"
        yield "#endif"
    yield "\n}  // namespace fastact\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    check = parser.parse_args().check
    text = "\n".join(header())
    if not check:
        HEADER.write_text(text)
    elif HEADER.read_text() != text:
        sys.exit(f"{HEADER.name} is not what this script fits")


if __name__ == "__main__":
    main()
