"""Writes the statements that cover a whole buffer, each in the dialect that it names."""

BUFFER, TENSOR, PAIR = "memref<?xf64>", "tensor<?xf64>", "vector<2xf64>"
STRIDED = "memref<?xf64, strided<[?], offset: ?>>"
EACH, NONE = "affine_map<(i) -> (i)>", "affine_map<(i) -> ()>"


class ArrayWriter:
    """The elements of the two sources are the variables `p` and `q`."""

    def __init__(self, writer, names, sources):
        self.writer, self.names = writer, names
        self.op, self.fresh, self.write = writer.op, writer.fresh, writer.lines.append
        self.sources = [names[source] for source in sources]
        self.clones = []

    def element(self, expression, p, q):
        return self.writer.evaluate(expression, self.names | {"p": p, "q": q})

    def loaded(self, expression, dialect, index):
        loads = (self.op(f"{dialect}.load {s}[{index}] : {BUFFER}") for s in self.sources)
        return self.element(expression, *loads)

    def tensor(self, buffer):
        self.clones.append(self.op(f"bufferization.clone {buffer} : {BUFFER} to {BUFFER}"))
        clone = self.clones[-1]
        return self.op(f"bufferization.to_tensor {clone} restrict : {BUFFER} to {TENSOR}")

    def free_clones(self):
        for clone in self.clones:
            self.write(f"memref.dealloc {clone} : {BUFFER}")

    def generic(self, output, type, expression, combiner=None):
        on_tensors = type.startswith("tensor")
        inputs = [self.tensor(source) if on_tensors else source for source in self.sources]
        result, p, q, old = (self.fresh() for _ in range(4))
        last, kind = (NONE, "reduction") if combiner else (EACH, "parallel")
        types = ", ".join([TENSOR if on_tensors else BUFFER] * 2)
        self.write(
            f"{result} = "
            * on_tensors
            + f"linalg.generic {{indexing_maps = [{EACH}, {EACH}, {last}], "
            f'iterator_types = ["{kind}"]}} ins({", ".join(inputs)} : {types}) '
            f"outs({output} : {type}) {{\n^bb0({p}: f64, {q}: f64, {old}: f64):"
        )
        value = self.element(expression, p, q)
        value = self.writer.simple(combiner, old, value) if combiner else value
        self.write(f"linalg.yield {value} : f64\n}}" + f" -> {type}" * on_tensors)
        return result

    def map(self, dialect, target, expression):
        target, i = self.names[target], self.fresh()
        if dialect == "linalg":
            self.generic(target, BUFFER, expression)
        elif dialect == "tensor":
            result = self.generic(self.op(f"tensor.empty(%n) : {TENSOR}"), TENSOR, expression)
            self.write(
                f"bufferization.materialize_in_destination {result} in writable {target}"
                f" : ({TENSOR}, {BUFFER}) -> ()"
            )
            self.free_clones()
        elif dialect == "affine":
            self.write(f"affine.for {i} = 0 to %n {{")
            value = self.loaded(expression, "affine", i)
            self.write(f"affine.store {value}, {target}[{i}] : {BUFFER}\n}}")
        else:
            self.write(f"scf.parallel ({i}) = (%zero) to (%n) step (%step) {{")
            value = self.loaded(expression, "memref", i)
            self.write(f"memref.store {value}, {target}[{i}] : {BUFFER}\nscf.reduce\n}}")

    def fold(self, dialect, combiner, start, expression):
        result, i, old, new = (self.fresh() for _ in range(4))
        if dialect == "linalg":
            cell = self.op("memref.alloca() : memref<f64>")
            self.write(f"memref.store {start}, {cell}[] : memref<f64>")
            self.generic(cell, "memref<f64>", expression, combiner)
            return self.op(f"memref.load {cell}[] : memref<f64>")
        if dialect == "tensor":
            cell = self.op(f"tensor.from_elements {start} : tensor<f64>")
            total = self.generic(cell, "tensor<f64>", expression, combiner)
            result = self.op(f"tensor.extract {total}[] : tensor<f64>")
            self.free_clones()
        elif dialect == "affine":
            self.write(f"{result} = affine.for {i} = 0 to %n iter_args({old} = {start}) -> f64 {{")
            value = self.writer.simple(combiner, old, self.loaded(expression, "affine", i))
            self.write(f"affine.yield {value} : f64\n}}")
        else:
            loop = f"scf.parallel ({i}) = (%zero) to (%n) step (%step) init ({start})"
            self.write(f"{result} = {loop} -> f64 {{")
            value = self.loaded(expression, "memref", i)
            self.write(f"scf.reduce({value} : f64) {{\n^bb0({old}: f64, {new}: f64):")
            self.write(f"scf.reduce.return {self.writer.simple(combiner, old, new)} : f64\n}}\n}}")
        return result

    def lanes(self, target, factor):
        """The first two elements of the target become `sin(p * factor) + q`."""
        p, q = (self.op(f"vector.load {s}[%zero] : {BUFFER}, {PAIR}") for s in self.sources)
        factors = self.op(f"vector.broadcast {factor} : f64 to {PAIR}")
        sines = self.op(f"math.sin {self.op(f'arith.mulf {p}, {factors} : {PAIR}')} : {PAIR}")
        value = self.op(f"arith.addf {sines}, {q} : {PAIR}")
        self.write(f"vector.store {value}, {self.names[target]}[%zero] : {BUFFER}, {PAIR}")

    def pair(self, read, index):
        place = f"{self.sources[0]}[{index}]"
        if read == "load":
            return self.op(f"vector.load {place} : {BUFFER}, {PAIR}")
        if read == "transfer_read":
            return self.op(f"vector.transfer_read {place}, %one : {BUFFER}, {PAIR}")
        mask = self.op("arith.constant dense<true> : vector<2xi1>")
        ones = self.op(f"arith.constant dense<1.0> : {PAIR}")
        types = f"{BUFFER}, vector<2xi1>, {PAIR} into {PAIR}"
        return self.op(f"vector.maskedload {place}, {mask}, {ones} : {types}")

    def slide(self, read, stores_pair, target, expression):
        """`p` and `q` are neighbours. The cell after the target's may get `p`."""
        i = self.fresh()
        self.write(f"scf.for {i} = %zero to %shorter step %step {{")
        pair, place = self.pair(read, i), f"{self.names[target]}[{i}]"
        p, q = (self.op(f"vector.extract {pair}[{lane}] : f64 from {PAIR}") for lane in range(2))
        value = self.element(expression, p, q)
        if stores_pair:
            both = self.op(f"vector.broadcast {p} : f64 to {PAIR}")
            both = self.op(f"vector.insert {value}, {both}[0] : f64 into {PAIR}")
            self.write(f"vector.store {both}, {place} : {BUFFER}, {PAIR}\n}}")
        else:
            self.write(f"memref.store {value}, {place} : {BUFFER}\n}}")

    def part(self, buffer, name):
        start = {"head": "%zero", "tail": "%step", "reversed": "%shorter"}[name]
        step = self.writer.integer(-1 if name == "reversed" else 1)
        window = f"[{start}] [%shorter] [{step}]"
        return self.op(f"memref.subview {buffer}{window} : {BUFFER} to {STRIDED}")

    def shift(self, read, target, written):
        parts = self.part(self.sources[0], read), self.part(self.names[target], written)
        self.write(f"memref.copy {', '.join(parts)} : {STRIDED} to {STRIDED}")
