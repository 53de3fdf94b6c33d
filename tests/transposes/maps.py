"""Maps of the plane in Swift, with their matrices where `c` is 5."""

from pathlib import Path

C = 5.0

LINEAR = {
    "plain": ("V(x: 2 * x - y, y: x / 4 + y * c)", [[2, -1], [0.25, 5]]),
    "twiceAndNever": ("V(x: x + x, y: -x)", [[2, 0], [-1, 0]]),
    "zeros": ("V(x: 0, y: x) + V.zero + V(x: 0, y: 0)", [[0, 0], [1, 0]]),
    "floats": ("V(x: Double(Float(x) * 2), y: Double(Float(y) - Float(x)))", [[2, 0], [-1, 1]]),
    "tuples": (
        "let (p, q) = both(x, y); let t = (q, p); return V(x: t.0, y: t.1)",
        [[1, -2], [1, 1]],
    ),
    "generics": (
        "V(x: choose(c > 0, x + y, y), y: choose(c < 0, V(x: x, y: y), V(x: y, y: x)).x)",
        [[1, 1], [0, 1]],
    ),
    "methods": (
        "var v = V(x: x, y: y).turned(c); v.add(V(x: y, y: x), times: 3); return v",
        [[0, -2], [4, 0]],
    ),
    "inouts": (
        "var s = 0.0, t = x; axpy(&s, c, x); axpy(&s, 3, y); t *= c; t.negate(); swap(&s, &t)\n"
        "return V(x: s, y: t)",
        [[-5, 0], [5, 3]],
    ),
    "loops": (
        "var v = V(x: x, y: y)\n"
        "for i in 0..<3 { if i % 2 == 0 { v = v.turned(c) } else { v.x += 2 * v.y } }\n"
        "return v",
        [[-5, 0], [2, -5]],
    ),
    "recursion": ("V(x: repeated(y, 3), y: x)", [[0, 3], [1, 0]]),
    "elements": (
        "var a = [x, y, 0], s = 0.0; a.append(x - y); a[2] += c * a[0]\n"
        "for i in 0..<a.count { s += Double(i) * a[i] }\n"
        "return V(x: s, y: a[3])",
        [[13, -2], [1, -1]],
    ),
    "joining": (
        "var a = [Double](repeating: 0, count: 3), b: [Double] = []; a[1] = x; a[2] -= y\n"
        "b += a + [x]; return V(x: b[1] + b[0], y: b[2] + table[1] * b[3])",
        [[1, 0], [2, -1]],
    ),
    "optionals": (
        "var o: Double? = nil; if c > 0 { o = x }\n"
        "if let p = o { return V(x: y, y: 2 * p) } else { return V(x: y, y: y) }",
        [[0, 1], [2, 0]],
    ),
    "vectors": ("V(x: (SIMD2(repeating: y) * SIMD2(1, c)).sum(), y: x)", [[0, 6], [1, 0]]),
    "registered": ("V(x: reversed(y), y: reversed(c * x))", [[0, 1], [5, 0]]),
    "curried": (
        "let (p, q) = transposed(V(x: c, y: 1).scaling, V(x: 1, y: 2))\n"
        "return V(x: p * x, y: q * y)",
        [[5, 0], [0, 2]],
    ),
    "withoutCaptures": (
        "let (p, q) = transposed({ V(x: $1, y: 3 * $0) }, V(x: c, y: 1))\n"
        "return V(x: p * y, y: q * x)",
        [[0, 3], [5, 0]],
    ),
    "bundles": (
        "let g = linearly { p, q in V(x: c * q, y: p - q) }; return g(x, y) + g(y, 0)",
        [[0, 5], [1, 0]],
    ),
}

CONSTANT, VARIES = "adds a constant", "is given a value that varies"
NOT_LINEAR = {
    "affine": ("V(x: x + 1, y: y)", CONSTANT),
    "partlyConstant": ("V(x: 1, y: y)", CONSTANT),
    "constant": ("V(x: 1, y: c)", CONSTANT),
    "constantCallee": ("V(x: one(x), y: y)", CONSTANT),
    "misnamedZero": ("V(x: x + Misnamed.zero, y: y)", CONSTANT),
    "startingValue": ("var s = c; s += x; return V(x: s, y: y)", CONSTANT),
    "copiedArray": ("var a = table; a[0] += x; return V(x: a[0], y: y)", CONSTANT),
    "joinedArray": ("let a = table + [x]; return V(x: a[0] + a[2], y: y)", CONSTANT),
    "affineCall": ("linearly { p, q in V(x: p + q, y: p) }(x, c)", CONSTANT),
    "affineRecursion": ("V(x: repeated(x, 2) + repeated(c, 2), y: y)", CONSTANT),
    "product": ("V(x: x * y, y: y)", "both factors"),
    "registeredSquare": ("V(x: square(x), y: y)", "both factors"),
    "inverse": ("V(x: 1 / x, y: y)", "divides by"),
    "absolute": ("V(x: abs(x), y: y)", "'abs"),
    "maximum": ("V(x: max(x, y), y: y)", "'max"),
    "branch": ("V(x: x > 0 ? x : y, y: y)", VARIES),
    "branchOnInout": ("var t = x; return isPositive(&t) ? V(x: x, y: y) : V(x: y, y: x)", VARIES),
    "stopped": ("V(x: withoutDerivative(at: x) * y, y: y)", VARIES),
    "signBit": ("V(x: x.bitPattern >> 63 == 0 ? x : -x, y: y)", "read as bits"),
    "truncated": ("V(x: Double(Int(x)) * y, y: y)", VARIES),
}
"""Each with what the early order says about it."""

_ENTRY = """
/// The map at `w`, and then its transpose at `v`.
public func {name}Map(_ v0: Double, _ v1: Double, _ w0: Double, _ w1: Double, _ c: Double) -> [Double] {{
  let table = [c, 2]
  let f: Map = {{ x, y in
{body}
  }}
  let image = f(w0, w1), (t0, t1) = transposed(f, V(x: v0, y: v1))
  return [image.x, image.y, t0, t1]
}}
"""  # noqa: E501


def program(maps):
    entries = (_ENTRY.format(name=name, body=body) for name, (body, _) in maps.items())
    return Path(__file__).with_name("maps.swift").read_text() + "".join(entries)
