"""Sums of products written with indices, as `linalg.generic` and as NumPy."""

import re

import numpy as np

DTYPES = {"f32": np.float32, "f64": np.float64}


class Sum:
    """`Sum("i,k | k,j | i,j", i=2, j=3, k=4)`: the indices of two factors and of the result."""

    def __init__(self, indices, **extents):
        self.indices = [operand.strip().split(",") for operand in indices.split("|")]
        self.extents = extents
        self.shapes = [tuple(int(i.max()) + 1 for i in cells) for cells in self.cells()]

    def cells(self):
        """For each operand, its indices at every point of the loops."""
        counters = dict(zip(self.extents, np.indices(self.extents.values(), sparse=True)))
        return [
            tuple(
                np.broadcast_arrays(*(eval(i, {}, counters) for i in operand), *counters.values())
            )[: len(operand)]
            for operand in self.indices
        ]

    def added(self, into, x, y, order=(0, 1, 2)):
        """Adds the products one by one, as the loops do. `order` gives the operands other roles."""
        cells = self.cells()
        first, second, result = (cells[operand] for operand in order)
        total = into.copy()
        flat = np.ravel_multi_index(result, total.shape).ravel()
        np.add.at(total.reshape(-1), flat, (x[first] * y[second]).ravel())
        return total

    def types(self, element, is_static=True):
        sizes = ("x".join(str(n) if is_static else "?" for n in shape) for shape in self.shapes)
        return [f"tensor<{size}x{element}>" for size in sizes]

    def generic(self, result, operands, element, is_static=True):
        x, y, start = operands
        types = self.types(element, is_static)
        loops = ", ".join(self.extents)
        maps = (f"affine_map<({loops}) -> ({', '.join(operand)})>" for operand in self.indices)
        kinds = ("parallel" if loop in self.indices[2] else "reduction" for loop in self.extents)
        return f"""
          {result} = linalg.generic {{
            indexing_maps = [{", ".join(maps)}],
            iterator_types = [{", ".join(f'"{kind}"' for kind in kinds)}]}}
            ins({x}, {y} : {types[0]}, {types[1]}) outs({start} : {types[2]}) {{
          ^bb0(%x: {element}, %y: {element}, %sum: {element}):
            %product = arith.mulf %x, %y : {element}
            %next = arith.addf %sum, %product : {element}
            linalg.yield %next : {element}
          }} -> {types[2]}"""


def function_of(sums, element, from_zero=False, is_static=True):
    """`@f` takes three operands for each sum, and gives the sums."""
    parameters, results, lines = [], [], [f"%zero = arith.constant 0.0 : {element}"]
    for i, each in enumerate(sums):
        types = each.types(element, is_static)
        operands = [f"%x{i}", f"%y{i}", f"%start{i}"]
        parameters += map("{}: {}".format, operands, types)
        if from_zero:
            filled = f"outs({operands[2]} : {types[2]}) -> {types[2]}"
            lines.append(f"%zeros{i} = linalg.fill ins(%zero : {element}) {filled}")
            operands[2] = f"%zeros{i}"
        lines.append(each.generic(f"%sum{i}", operands, element, is_static))
        results.append(types[2])
    names = ", ".join(f"%sum{i}" for i in range(len(sums)))
    body = "\n".join(lines)
    return f"""
        func.func @f({", ".join(parameters)}) -> ({", ".join(results)}) {{
          {body}
          return {names} : {", ".join(results)}
        }}"""


def whole_numbers(shapes, element, seed=0):
    """Their sums of products are exact in any order."""
    random = np.random.default_rng(seed)
    return [random.integers(-4, 5, shape).astype(DTYPES[element]) for shape in shapes]


def count_contractions(function):
    return len(re.findall(r"(?:call|times) @ad\.multiply(?:_\d+)?\(", function.ir("optimized")))
