"""Checks random Swift functions in the late order, as `swiftc -emit-sil` prints them."""

from tests.random_programs import swift_generator
from tests.random_programs.swift_check import Batch


class Canonical(Batch):
    stage = ("-emit-sil",)

    def check(self, number):
        try:
            self.check_order(number, "late", self.optimize[number])
        except Exception as error:
            error.add_note(self.sources[number])
            raise


class Optimized(Canonical):
    """Without collections, whose raw storage is refused."""

    stage = ("-emit-sil", "-O")

    def draw(self, random, number):
        return swift_generator.generate(random, f"f{number}", collections=False)
