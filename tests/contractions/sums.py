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


MATRICES = [
    Sum("i,k | k,j | i,j", i=37, j=53, k=29),
    Sum("k,i | k,j | i,j", i=13, j=141, k=19),
    Sum("i,k | j,k | j,i", i=35, j=11, k=263),
    Sum("i,b,k | j,b,k | b,i,j", b=3, i=17, j=33, k=22),
    Sum("l,i,k,m | j,k,n,l | m,j,i,n", i=3, j=5, k=7, l=6, m=4, n=17),
    Sum("i,k,b | k,j,b | i,j,b", i=18, j=19, b=5, k=21),
    Sum("i,k | k,j | i,j", i=131, j=3, k=90),
]
CONVOLUTIONS = [
    Sum("n,h+p,w+q,c | p,q,c,f | n,h,w,f", n=2, h=5, w=7, f=18, p=3, q=2, c=17),
    Sum("n,c,h*2+p*3,w+q | f,c,p,q | n,f,h,w", n=2, f=11, h=3, w=21, c=5, p=2, q=3),
    Sum("n,w+p,g*9+c | p,c,g,f | n,w,g,f", n=2, w=23, g=3, f=11, p=3, c=9),
    Sum("d+o,h+2-p,w+q,c | o,p,q,c,f | d,h,w,f", d=3, h=4, w=9, f=10, o=2, p=3, q=2, c=3),
]
SEVERAL_BLOCKS = [
    Sum("k,i | k,j | i,j", i=1550, j=70, k=9),
    Sum("i,k | j,k | i,j", i=11, j=270, k=515),
]


def shapes_of(sums):
    return [shape for each in sums for shape in each.shapes]


def in_threes(arrays):
    return zip(arrays[::3], arrays[1::3], arrays[2::3])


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
