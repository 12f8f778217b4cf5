"""Prints the coefficient tables of src/kernel/math.rs.

Each is a Chebyshev fit, highest power first, with as many terms as f32 or f64 needs.
usage: python scripts/fit_polynomials.py      (needs mpmath)
"""

from collections.abc import Callable
from typing import Any

import mpmath as mp

mp.mp.dps = 60


def coth_tail(z: Any) -> Any:
    """(r coth(r / 2) - 2) / z, where z = r^2."""
    return (mp.sqrt(z) * mp.coth(mp.sqrt(z) / 2) - 2) / z


def near_coth_tail(z: Any) -> Any:
    """(r coth(r) - 1) / z, where z = r^2."""
    return (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z


def atanh_ratio(z: Any) -> Any:
    """2 atanh(s) / s, where z = s^2."""
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def sine_tail(z: Any) -> Any:
    """(sin(r) / r - 1) / z, where z = r^2."""
    return (mp.sinc(mp.sqrt(z)) - 1) / z


def cosine_tail(z: Any) -> Any:
    """(cos(r) - 1) / z, where z = r^2."""
    return (mp.cos(mp.sqrt(z)) - 1) / z


def normal_tail(t: Any) -> Any:
    """Phi(-x) exp(x^2 / 2) / t, where t = 4 / (4 + x)."""
    x = 4 / t - 4
    return mp.ncdf(-x) * mp.exp(x * x / 2) / t


FITS: list[tuple[Callable[[Any], Any], float, float, int, int]] = [
    # function, interval, terms for f32 and for f64
    (coth_tail, 0, 0.1202, 2, 5),
    (near_coth_tail, 0, 1 / 16, 2, 0),
    (atanh_ratio, 0, 1 / 9, 5, 11),
    (sine_tail, 0, 2.48, 5, 8),
    (cosine_tail, 0, 2.48, 5, 8),
    (normal_tail, 0.3, 1, 8, 17),
]

for function, low, high, *sizes in FITS:
    print(f"const {function.__name__.upper()}: Polynomial = Polynomial {{")
    for name, terms, digits in zip(("single", "double"), sizes, (10, 17), strict=True):
        if not terms:
            print(f"    {name}: &[],")
            continue
        fit, error = mp.chebyfit(function, [low, high], terms, error=True)
        values = ", ".join(repr(float(mp.nstr(c, digits))) for c in fit)
        print(f"    // Largest error {float(error):.0e}.\n    {name}: &[{values}],")
    print("};")

halves = ", ".join(repr(float(mp.nstr(mp.tanh(mp.mpf(n) / 2), 10))) for n in range(32))
print(f"const TANH_OF_HALVES: [f64; 32] = [{halves}];")
