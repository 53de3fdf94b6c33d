"""A strict interpreter of core IR, which refuses what the optimizer must never introduce."""

import math
import operator
from dataclasses import dataclass, field

from xdsl.dialects.builtin import IntegerType


class Trap(Exception):
    pass


class OutOfFuel(Exception):
    pass


@dataclass(eq=False)
class Object:
    size: int
    cells: dict = field(default_factory=dict)
    length: int = 0
    count: int = 1
    destructor: str | None = None


POISON = object()
RELATIONS = "eq ne slt sle sgt sge ult ule ugt uge".split()
INTEGER = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "maxsi": max,
    "minsi": min,
}
UNSIGNED = {"minui": min, "divui": operator.floordiv, "remui": operator.mod}
FLOAT = {"addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "negf": operator.neg}


def bits(value):
    return value.type.bitwidth if isinstance(value.type, IntegerType) else 64


def wrap(number, width):
    half = 1 << (width - 1)
    return (number + half) % (2 * half) - half


class Interpreter:
    def __init__(self, module, fuel=20_000):
        self.functions = {op.sym_name.data: op for op in module.ops}
        self.objects = []
        self.output = []
        self.fuel = fuel

    def array(self, numbers):
        cells = {8 * index: number for index, number in enumerate(numbers)}
        self.objects.append(Object(8 * len(numbers), cells, len(numbers)))
        return self.objects[-1]

    def call(self, name, arguments):
        return self.region(self.functions[name].body, arguments, {})

    def region(self, region, arguments, values):
        block = region.first_block
        while block is not None:
            values.update(zip(block.args, arguments, strict=True))
            for op in block.ops:
                self.fuel -= 1
                if self.fuel < 0:
                    raise OutOfFuel
                given = [values[operand] for operand in op.operands]
                if op is not block.last_op:
                    values.update(zip(op.results, self.run(op, given, values), strict=True))
            if op.name == "rt.unreachable":
                raise Trap
            if not op.successors:
                return given
            side, chosen = self.branch(op, given)
            block, arguments = op.successors[side], [values[value] for value in chosen]
        return []

    def branch(self, op, given):
        if op.name == "cf.br":
            return 0, op.arguments
        assert given[0] is not POISON
        if op.name == "cf.cond_br":
            return (0, op.then_arguments) if given[0] else (1, op.else_arguments)
        cases = list(op.case_values.get_values())
        if given[0] in cases:
            return cases.index(given[0]) + 1, op.case_operand[cases.index(given[0])]
        return 0, op.default_operands

    def run(self, op, given, values):
        dialect, name = op.name.split(".")
        if dialect == "func":
            return self.call(op.callee.string_value(), given)
        if dialect == "scf":
            return getattr(self, f"scf_{name}")(op, given, values)
        if dialect == "rt":
            assert POISON not in given
            result = self.runtime(op, name, given)
            return [result] if op.results else []
        if name == "select" and given[0] is not POISON:
            return [given[1] if given[0] else given[2]]
        if name == "andi" and 0 in given:
            return [0]
        return [POISON if POISON in given else self.arithmetic(op, name, given)]

    def scf_if(self, op, given, values):
        assert given[0] is not POISON
        return self.region(op.regions[0 if given[0] else 1], [], values)

    def scf_for(self, op, given, values):
        start, stop, step, *carried = given
        for counter in range(start, stop, step):
            carried = self.region(op.body, [counter, *carried], values)
        return carried

    def scf_while(self, op, given, values):
        while True:
            goes_on, *handed = self.region(op.before_region, given, values)
            assert goes_on is not POISON
            if not goes_on:
                return handed
            given = self.region(op.after_region, handed, values)

    def arithmetic(self, op, name, given):
        if name == "constant":
            return op.value.value.data
        if name in FLOAT:
            return FLOAT[name](*given)
        if name == "sin":
            return math.sin(given[0]) if math.isfinite(given[0]) else math.nan
        if name == "sitofp":
            return float(given[0])
        if name == "cmpf":
            assert op.predicate.value.data == 4
            return -(given[0] < given[1])
        width = bits(op.operands[0])
        unsigned = [number % (1 << width) for number in given]
        if name == "cmpi":
            relation = RELATIONS[op.predicate.value.data]
            return -getattr(operator, relation[-2:])(*(unsigned if relation[0] == "u" else given))
        result = UNSIGNED[name](*unsigned) if name in UNSIGNED else INTEGER[name](*given)
        if wrap(result, width) != result and "nsw" in str(op.properties.get("overflowFlags")):
            return POISON
        return wrap(result, width)

    def runtime(self, op, name, given):
        assert all(value.count > 0 for value in given if isinstance(value, Object)), "dead object"
        match name, given:
            case "null", []:
                return None
            case "alloc", [size]:
                destructor = op.destructor and op.destructor.string_value()
                self.objects.append(Object(size, destructor=destructor))
                return self.objects[-1]
            case "same", [a, b]:
                return -(a is b)
            case "retain", [target]:
                target.count += 1
            case "release", [target]:
                if target.count == 1 and target.destructor:
                    self.call(target.destructor, [target])
                target.count -= 1
            case "is_unique", [target]:
                return -(target is not None and target.count == 1)
            case "length" | "size", [target]:
                return getattr(target, name, 0)
            case "set_length", [target, length]:
                target.length = length
            case "load", [target, offset]:
                return target.cells[offset]
            case "store", [value, target, offset]:
                assert 0 <= offset < target.size, "store out of bounds"
                target.cells[offset] = value
            case "copy", [source, start, target, offset, count]:
                for step in range(0, 8 * count, 8):
                    target.cells[offset + step] = source.cells[start + step]
            case "check", [condition]:
                if not condition:
                    raise Trap
            case "checked", [lhs, rhs]:
                result = INTEGER[op.kind.data[1:] + "i"](lhs, rhs)
                if wrap(result, 64) != result:
                    raise Trap
                return result
            case "format", [value]:
                self.objects.append(Object(0, {0: repr(value)}))
                return self.objects[-1]
            case "print", [text]:
                self.output.append(text.cells[0])
            case _:
                raise NotImplementedError(op.name)
