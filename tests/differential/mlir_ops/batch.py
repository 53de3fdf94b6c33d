"""
Many probes as one function `@batch`, so that one compilation serves them all.

It reads all arguments from three flat buffers, one for each kind of word, and writes all results to
three more. Each part of a value has a column there, with a word for each row of arguments.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np

from tests.differential.mlir_ops.probe import ARGUMENTS, RESULTS, Probe
from tests.differential.mlir_ops.values import Type

WORDS = {"f64": np.float64, "f32": np.float32, "i64": np.int64}
BUFFERS = [(side, word) for side in ("in", "out") for word in WORDS]


def _word(type):
    return next((word for word in ("f64", "f32") if word in type.element), "i64")


def _parts(type):
    return 2 if type.dtype.kind == "c" else 1


def _literal(array, element):
    if array.ndim:
        return f"[{', '.join(_literal(part, element) for part in array)}]"
    if array.dtype.kind == "c":
        return f"({_literal(array.real, element)}, {_literal(array.imag, element)})"
    if array.dtype.kind == "f":
        return f"0x{int(array.view(f'u{array.itemsize}')):X}"
    return ("true" if array else "false") if element == "i1" else str(array)


@dataclass(frozen=True)
class Column:
    type: Type
    buffer: tuple[str, str]
    start: int
    rows: int

    def words(self, buffers):
        """A view with a row for each row of arguments."""
        size = self.rows * self.type.size * _parts(self.type)
        return buffers[self.buffer][self.start : self.start + size].reshape(-1, self.rows).T

    def put(self, buffers, values):
        self.words(buffers)[:] = values.reshape(self.rows, -1).view(WORDS[self.buffer[1]])

    def get(self, buffers):
        values = np.ascontiguousarray(self.words(buffers)).view(self.type.dtype)
        return values.reshape(self.rows, *self.type.shape)


class _Writer:
    """The ops that move one row's values in and out."""

    def __init__(self, buffer_types):
        self.lines, self._numbers, self._buffer_types = [], count(), buffer_types

    def value(self, op):
        name = f"%h{next(self._numbers)}"
        self.lines.append(f"{name} = {op}")
        return name

    def _cell(self, column, position, part):
        if isinstance(position, int):
            start = f"%i{column.start + (position * _parts(column.type) + part) * column.rows}"
        else:
            step = column.rows * _parts(column.type)
            offset = self.value(f"arith.muli {position}, %i{step} : index")
            start = self.value(
                f"arith.addi {offset}, %i{column.start + part * column.rows} : index"
            )
        index = self.value(f"arith.addi %row, {start} : index")
        return f"%{'_'.join(column.buffer)}[{index}] : {self._buffer_types[column.buffer]}"

    def _load(self, column, position):
        element = column.type.element
        cells = [self._cell(column, position, part) for part in range(_parts(column.type))]
        words = [self.value(f"memref.load {cell}") for cell in cells]
        if len(words) == 2:
            return self.value(f"complex.create {words[0]}, {words[1]} : {element}")
        if element in WORDS:
            return words[0]
        cast = "index_cast" if element == "index" else "trunci"
        return self.value(f"arith.{cast} {words[0]} : i64 to {element}")

    def _store(self, column, position, value):
        element, words = column.type.element, [value]
        if _parts(column.type) == 2:
            words = [self.value(f"complex.{part} {value} : {element}") for part in ("re", "im")]
        elif element not in WORDS:
            cast = "index_cast" if element == "index" else "extsi"
            words = [self.value(f"arith.{cast} {value} : {element} to i64")]
        for part, word in enumerate(words):
            self.lines.append(f"memref.store {word}, {self._cell(column, position, part)}")

    def _open_loop(self, type, result="", carried=""):
        """One loop over all elements. Gives the position and the indices."""
        self.lines.append(f"{result} scf.for %at = %i0 to %i{type.size} step %i1 {carried} {{")
        rest, indices = "%at", []
        for extent in type.shape[:0:-1]:
            indices.insert(0, self.value(f"arith.remui {rest}, %i{extent} : index"))
            rest = self.value(f"arith.divui {rest}, %i{extent} : index")
        return "%at", ", ".join([rest, *indices] if type.shape else [])

    def read(self, column):
        type = column.type
        unknown = ", ".join(f"%i{extent[:-1]}" for extent in type.extents if "?" in extent)
        if type.container == "vector":
            whole = self.constant(type, np.zeros(type.shape, type.dtype))
            for position, at in enumerate(np.ndindex(type.shape)):
                lane = self._load(column, position)
                whole = self.value(
                    f"vector.insert {lane}, {whole} {list(at)} : {type.element} into {type}"
                )
        elif type.container == "tensor":
            empty = self.value(f"tensor.empty({unknown}) : {type}")
            whole = f"{empty}.filled"
            carried = f"iter_args(%so_far = {empty}) -> ({type})"
            position, at = self._open_loop(type, f"{whole} =", carried)
            element = self._load(column, position)
            more = self.value(f"tensor.insert {element} into %so_far[{at}] : {type}")
            self.lines.append(f"scf.yield {more} : {type} }}")
        elif type.container == "memref":
            whole = self.value(f"memref.alloca({unknown}) : {type}")
            position, at = self._open_loop(type)
            element = self._load(column, position)
            self.lines.append(f"memref.store {element}, {whole}[{at}] : {type} }}")
        else:
            whole = self._load(column, 0)
        return whole

    def constant(self, type, value):
        literal = _literal(value, type.element)
        if type.container:
            fixed = Type(type.container, tuple(map(str, type.shape)), type.element)
            whole = self.value(f"arith.constant dense<{literal}> : {fixed}")
            return (
                whole if fixed == type else self.value(f"tensor.cast {whole} : {fixed} to {type}")
            )
        if type.dtype.kind == "c":
            re, im = (
                f"{_literal(x, type.element)} : {_word(type)}" for x in (value.real, value.imag)
            )
            return self.value(f"complex.constant [{re}, {im}] : {type}")
        return self.value(f"arith.constant {literal}" + ("" if str(type) == "i1" else f" : {type}"))

    def write(self, column, whole):
        type = column.type
        if type.container == "vector":
            for position, at in enumerate(np.ndindex(type.shape)):
                lane = self.value(f"vector.extract {whole}{list(at)} : {type.element} from {type}")
                self._store(column, position, lane)
        elif type.container:
            position, at = self._open_loop(type)
            read = "tensor.extract" if type.container == "tensor" else "memref.load"
            self._store(column, position, self.value(f"{read} {whole}[{at}] : {type}"))
            self.lines.append("}")
        else:
            self._store(column, 0, whole)


def with_indices(text):
    """Defines each `%i3` that the text uses."""
    numbers = sorted(set(map(int, re.findall(r"%i(\d+)\b", text))))
    return "".join(f"%i{number} = arith.constant {number} : index\n" for number in numbers) + text


@dataclass(frozen=True, eq=False)
class Trial:
    """A probe with its arguments: an array for each, with a first axis for the rows."""

    probe: Probe
    arguments: list[np.ndarray]

    @property
    def rows(self):
        return len(self.arguments[0]) if self.arguments else 1

    def first(self, rows):
        return Trial(self.probe, [values[:rows] for values in self.arguments])


class Batch:
    def __init__(self, trials):
        self.trials = trials
        self._sizes = Counter(dict.fromkeys(BUFFERS, 1))
        self._inputs = [self._columns("in", t.probe.arguments, t.rows) for t in trials]
        self._outputs = [self._columns("out", t.probe.results, t.rows) for t in trials]
        self.types = {b: f"memref<{self._sizes[b]}x{b[1]}>" for b in BUFFERS}
        self._parameters = ", ".join(f"%{'_'.join(b)}: {self.types[b]}" for b in BUFFERS)

    def _columns(self, side, types, rows):
        columns = []
        for type in types:
            buffer = (side, _word(type))
            columns.append(Column(type, buffer, self._sizes[buffer], rows))
            self._sizes[buffer] += rows * type.size * _parts(type)
        return columns

    def _function(self, name, number, body, constant_row):
        trial, writer = self.trials[number], _Writer(self.types)
        names = {}
        for argument, column, values in zip(ARGUMENTS, self._inputs[number], trial.arguments):
            if constant_row is None or column.type.container == "memref":
                names[argument] = writer.read(column)
            else:
                names[argument] = writer.constant(column.type, values[constant_row])
        writer.lines.append(trial.probe.filled(body, name))
        for result, column in zip(RESULTS, self._outputs[number]):
            writer.write(column, f"%{result}")
        text = "\n".join(writer.lines)
        for argument, value in names.items():
            text = re.sub(rf"{re.escape(value)}(?![\w.])", f"%{argument}", text)
        header = f"func.func private @{name}({self._parameters}, %row: index)"
        function = f"{header} {{\n{with_indices(text)}\nfunc.return\n}}"
        return [trial.probe.filled(trial.probe.declarations, name), function]

    def _call(self, name, row):
        buffers = ", ".join(f"%{'_'.join(buffer)}" for buffer in BUFFERS)
        types = ", ".join(self.types.values())
        return f"func.call @{name}({buffers}, {row}) : ({types}, index) -> ()"

    def text(self, *, constants=False, for_mlir_19=False):
        """With `constants`, each row has a function of its own, with the arguments written in."""
        symbols, calls = [], []
        for number, trial in enumerate(self.trials):
            body = for_mlir_19 and trial.probe.in_mlir_19 or trial.probe.body
            if constants:
                for row in range(trial.rows):
                    symbols += self._function(f"p{number}_{row}", number, body, row)
                    calls.append(self._call(f"p{number}_{row}", f"%i{row}"))
            else:
                symbols += self._function(f"p{number}", number, body, None)
                call = self._call(f"p{number}", "%row")
                calls.append(f"scf.for %row = %i0 to %i{trial.rows} step %i1 {{ {call} }}")
        main = with_indices("\n".join(calls))
        symbols.append(f"func.func @batch({self._parameters}) {{\n{main}\nreturn\n}}")
        return "\n".join(dict.fromkeys(symbols))

    def filled(self):
        """The buffers, with the arguments in them."""
        buffers = {buffer: np.zeros(self._sizes[buffer], WORDS[buffer[1]]) for buffer in BUFFERS}
        for trial, columns in zip(self.trials, self._inputs):
            for column, values in zip(columns, trial.arguments):
                column.put(buffers, values)
        return buffers

    def run(self, function):
        """For each trial, an array for each result."""
        buffers = self.filled()
        function(*buffers.values())
        return [[column.get(buffers) for column in columns] for columns in self._outputs]
