"""Objects, tapes, shadows and traps. Every call here also checks that it leaks nothing."""

import math
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ad_dialect.errors import TrapError
from silad.lowering.abi.shapes import Array, Buffer, Field, Opaque, Scalar, Signature, Text

INDICES = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  %i8 = arith.constant 8 : i64
  %zero = arith.constant 0.0 : f64
"""

SOURCE = """
func.func @checked(%x: i64, %y: i64) -> i64 {
  %r = rt.checked smul %x, %y : i64, i64 -> i64
  return %r : i64
}
func.func @fails(%ok: i1) { $
  %buffer = memref.alloc() : memref<100xf64>
  %tape = ad.tape
  %why = rt.string "né \\22so\\22"
  rt.check %ok, "Fatal error" detail %why
  rt.release %why
  ad.free_tape %tape
  memref.dealloc %buffer : memref<100xf64>
  return
}
func.func @leaks() { $
  %object = rt.alloc %i8
  return
}
func.func @frees_twice() {
  %buffer = memref.alloc() : memref<4xf64>
  memref.dealloc %buffer : memref<4xf64>
  memref.dealloc %buffer : memref<4xf64>
  return
}
func.func @allocates(%n: index, %m: index) {
  %buffer = memref.alloc(%n, %m) : memref<?x?xf64>
  memref.dealloc %buffer : memref<?x?xf64>
  return
}
func.func @depth(%n: i64) -> i64 { $
  %done = arith.cmpi eq, %n, %i0 : i64
  %r = scf.if %done -> (i64) {
    scf.yield %i0 : i64
  } else {
    %less = arith.subi %n, %i1 : i64
    %inner = func.call @depth(%less) : (i64) -> i64
    %more = arith.addi %inner, %i1 : i64
    scf.yield %more : i64
  }
  return %r : i64
}
func.func private @drop_next(%node: !rt.ref) { $
  %next = rt.load %node[%i0] : !rt.ref
  rt.release %next
  return
}
func.func @chain(%n: index) { $
  %null = rt.null
  %head = scf.for %i = %c0 to %n step %c1 iter_args(%next = %null) -> (!rt.ref) {
    %node = rt.alloc %i8 destructor @drop_next
    rt.store %next, %node[%i0] : !rt.ref
    scf.yield %node : !rt.ref
  }
  rt.release %head
  return
}
func.func @counter() -> i64 { $
  %first = rt.global "n" size 8
  %n = rt.load %first[%i0] : i64
  %more = arith.addi %n, %i1 : i64
  rt.store %more, %first[%i0] : i64
  %again = rt.global "n" size 8
  %r = rt.load %again[%i0] : i64
  return %r : i64
}
func.func @counts(%array: !rt.ref) -> (i1, i1, i1, i64, i64) { $
  %object = rt.alloc %i8
  %alone = rt.is_unique %object
  rt.retain %object
  %shared = rt.is_unique %object
  rt.release %object
  rt.release %object
  %lent = rt.is_unique %array
  %null = rt.null
  %none = rt.length %null
  %size = rt.size %array
  return %alone, %shared, %lent, %none, %size : i1, i1, i1, i64, i64
}
func.func @taped(%n: index) -> f64 { $
  %tape = ad.tape
  scf.for %i = %c0 to %n step %c1 {
    %at = ad.reserve %tape, %c1
    %k = arith.index_cast %i : index to i64
    %x = arith.sitofp %k : i64 to f64
    ad.write %x, %tape[%at + %c0] : f64
  }
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %x = ad.read %tape[%c0 + %i] : f64
    %t = ad.add %s, %x : f64
    scf.yield %t : f64
  }
  ad.free_tape %tape
  return %sum : f64
}
func.func @wide_cells(%v: vector<3xf64>, %m: memref<?xf64>)
    -> (vector<3xf64>, vector<3xf64>, memref<?xf64>) { $
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %tape = ad.tape
  %at = ad.reserve zeroed %tape, %c3
  ad.write %v, %tape[%at + %c0] : vector<3xf64>
  ad.write %m, %tape[%at + %c2] : memref<?xf64>
  %a = ad.read %tape[%at + %c0] : vector<3xf64>
  %b = ad.read %tape[%at + %c1] : vector<3xf64>
  %c = ad.read %tape[%at + %c2] : memref<?xf64>
  ad.free_tape %tape
  return %a, %b, %c : vector<3xf64>, vector<3xf64>, memref<?xf64>
}
func.func @lane_cells(%v: vector<2xf32>) -> (f32, vector<2xf32>) { $
  %c2 = arith.constant 2 : index
  %tape = ad.tape
  %at = ad.reserve %tape, %c2
  ad.write_cells %v, %tape[%at + %c0] : vector<2xf32>
  %x = ad.read %tape[%at + %c1] : f32
  ad.write %x, %tape[%at + %c0] : f32
  %w = ad.read_cells %tape[%at + %c0] : vector<2xf32>
  ad.free_tape %tape
  return %x, %w : f32, vector<2xf32>
}
func.func @shadows(%x: f64) -> (f64, f64, f64, f64) { $
  %outer = ad.tape
  %inner = ad.tape
  rt.hold %outer
  %object = rt.alloc %i8
  rt.store %x, %object[%i0] : f64
  %s = rt.shadow %outer, %object
  rt.store %x, %s[%i0] : f64
  %t = rt.shadow %inner, %object
  %other = rt.load %t[%i0] : f64
  ad.free_tape %inner
  rt.release %object
  %reuse = rt.alloc %i8
  rt.store %zero, %reuse[%i0] : f64
  rt.keep %outer, %reuse
  %held = rt.load %object[%i0] : f64
  %again = rt.shadow %outer, %object
  %same = rt.load %again[%i0] : f64
  rt.clear_shadows %outer
  %cleared = rt.load %again[%i0] : f64
  ad.free_tape %outer
  return %other, %held, %same, %cleared : f64, f64, f64, f64
}
func.func @nested(%x: f64) -> (f64, f64) { $
  %outer = ad.tape
  %inner = ad.tape
  %object = rt.alloc %i8
  %s = rt.shadow %inner, %object
  %t = rt.shadow %outer, %s
  rt.store %x, %s[%i0] : f64
  rt.store %x, %t[%i0] : f64
  rt.clear_shadows %inner through %outer
  %first = rt.load %s[%i0] : f64
  %second = rt.load %t[%i0] : f64
  ad.free_tape %inner
  ad.free_tape %outer
  rt.release %object
  return %first, %second : f64, f64
}
func.func @adopted(%x: f64) -> f64 { $
  %outer = ad.tape
  %inner = ad.tape
  rt.hold %inner
  ad.own %outer, %inner : !ad.tape
  %object = rt.alloc %i8
  rt.store %x, %object[%i0] : f64
  rt.release %object
  %other = rt.alloc %i8
  rt.store %zero, %other[%i0] : f64
  rt.release %other
  %held = rt.load %object[%i0] : f64
  ad.free_tape %outer
  return %held : f64
}
func.func @free_holder(%owner: !rt.ref) { $
  %holder = rt.load %owner[%i0] : !ad.tape
  ad.free_tape %holder
  return
}
func.func @kept_owner(%x: f64) -> f64 { $
  %tape = ad.tape
  %holder = ad.tape
  rt.hold %holder
  %owner = rt.alloc %i8 destructor @free_holder
  rt.store %holder, %owner[%i0] : !ad.tape
  rt.keep %tape, %owner
  ad.free_tape %tape
  return %x : f64
}
func.func @outlived(%x: f64) -> f64 { $
  %tape = ad.tape
  %first = rt.alloc %i8
  %s = rt.shadow %tape, %first
  rt.store %x, %s[%i0] : f64
  rt.release %first
  %second = rt.alloc %i8
  %t = rt.shadow %tape, %second
  %fresh = rt.load %t[%i0] : f64
  ad.free_tape %tape
  rt.release %second
  return %fresh : f64
}
func.func @scaled(%t: f64, %p: f64) -> f64 {
  %r = ad.scale %t by %p : f64
  return %r : f64
}
func.func @spins(%n: index) -> f64 { $
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %zero) -> (f64) {
    %y = math.cos %x : f64
    scf.yield %y : f64
  }
  return %r : f64
}
func.func @nests(%count: index) -> f64 { $
  %n = arith.constant 200 : index
  %a = scf.for %i = %c0 to %count step %c1 iter_args(%x = %zero) -> (f64) {
    %b = scf.for %j = %c0 to %n step %c1 iter_args(%y = %x) -> (f64) {
      %c = scf.for %k = %c0 to %n step %c1 iter_args(%z = %y) -> (f64) {
        %d = func.call @short_spin(%z) : (f64) -> f64
        scf.yield %d : f64
      }
      scf.yield %c : f64
    }
    scf.yield %b : f64
  }
  return %a : f64
}
func.func private @short_spin(%start: f64) -> f64 { $
  %n = arith.constant 200 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> (f64) {
    %y = math.cos %x : f64
    scf.yield %y : f64
  }
  return %r : f64
}
func.func @seldom_loads(%m: memref<?xf64>, %n: index) -> f64 { $
  %size = memref.dim %m, %c0 : memref<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%x = %zero) -> (f64) {
    %inside = arith.cmpi slt, %i, %size : index
    %y = scf.if %inside -> (f64) {
      %cell = memref.load %m[%i] : memref<?xf64>
      scf.yield %cell : f64
    } else {
      %cos = math.cos %x : f64
      scf.yield %cos : f64
    }
    scf.yield %y : f64
  }
  return %r : f64
}
func.func @jumps() {
  cf.br ^again
^again:
  cf.br ^again
}
func.func @double(%x: f64) -> !rt.ref {
  %text = rt.format %x : f64
  return %text : !rt.ref
}
func.func @float(%x: f32) -> !rt.ref {
  %text = rt.format %x : f32
  return %text : !rt.ref
}
func.func @prints(%x: i8) {
  %signed = rt.format %x : i8
  %unsigned = rt.format unsigned %x : i8
  rt.print %signed
  rt.print %unsigned
  rt.release %signed
  rt.release %unsigned
  return
}
func.func private @share(%k: index, %cells: memref<?xindex>, %n: index) { $
  %scratch = memref.alloc(%n) : memref<?xindex>
  memref.store %k, %scratch[%c0] : memref<?xindex>
  %same = memref.load %scratch[%c0] : memref<?xindex>
  memref.dealloc %scratch : memref<?xindex>
  %gap = arith.subi %n, %same : index
  %quotient = arith.divsi %n, %gap : index
  memref.store %quotient, %cells[%k] : memref<?xindex>
  return
}
func.func @forks(%n: index) -> memref<?xindex> {
  %c3 = arith.constant 3 : index
  %cells = memref.alloc(%c3) : memref<?xindex>
  ad.fork 3 times @share(%cells, %n) : memref<?xindex>, index
  return %cells : memref<?xindex>
}
func.func @forward(%array: !rt.ref, %m: memref<?xf64>) -> (!ad.tape, index, memref<?xf64>) { $
  %tape = ad.tape
  %at = ad.reserve %tape, %c1
  ad.write %array, %tape[%at + %c0] : !rt.ref
  return %tape, %at, %m : !ad.tape, index, memref<?xf64>
}
func.func @pullback(%tape: !ad.tape, %at: index, %m: memref<?xf64>, %ok: i1) -> !rt.ref { $
  rt.check %ok, "refused"
  %array = ad.read %tape[%at + %c0] : !rt.ref
  %x = rt.load %array[%i0] : f64
  %y = memref.load %m[%c0] : memref<?xf64>
  %product = arith.mulf %x, %y : f64
  %result = rt.alloc %i8
  rt.set_length %result, %i1
  rt.store %product, %result[%i0] : f64
  return %result : !rt.ref
}
""".replace(" $\n", INDICES)

F64, SAVED = Scalar("f64"), Opaque("saved", ("tape", "index", "memref"))
SIGNATURES = {
    "double": Signature((Field("x", F64),), (Text(),)),
    "float": Signature((Field("x", Scalar("f32")),), (Text(),)),
    "forward": Signature(
        (Field("array", Array(F64)), Field("m", Buffer("memref", F64, (None,)))), (SAVED,)
    ),
    "pullback": Signature((Field("saved", SAVED), Field("ok", Scalar("i1"))), (Array(F64),)),
}


@pytest.fixture(scope="module")
def f(backend):
    return backend.compile(SOURCE, SIGNATURES, tape_limit=1 << 24)


def test_a_trap_names_its_place_and_leaves_the_process_usable(f):
    with pytest.raises(TrapError, match=r"^test.mlir:3:\d+: error: arithmetic overflow$"):
        f.checked(1 << 62, 2)
    assert f.checked(-(1 << 62), 2) == -(1 << 63)
    with pytest.raises(TrapError, match='Fatal error: né "so"$'):
        f.fails(False)
    assert f.fails(True) == ()


def test_misused_memory_traps(f):
    with pytest.raises(TrapError, match="still live"):
        f.leaks()
    with pytest.raises(TrapError, match="deallocated twice"):
        f.frees_twice()
    with pytest.raises(TrapError, match="negative extent"):
        f.allocates(-1, -1)
    for extents in ((1 << 50, 1), (1 << 32, 1 << 32)):
        with pytest.raises(TrapError, match="out of memory"):
            f.allocates(*extents)


def test_runaway_recursion_traps_on_any_thread(f):
    def run():
        with pytest.raises(TrapError, match="stack overflow"):
            f.depth(-1)
        return f.depth(2000)

    assert run() == 2000
    assert f.depth(50_000) == 50_000
    usual = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(run).result() == 2000
            with pytest.raises(TrapError, match="chain of objects"):
                pool.submit(f.chain, 100_000).result()
    finally:
        threading.stack_size(usual)
    assert f.chain(1000) == ()


def test_globals_start_each_call_zeroed(f):
    assert [f.counter(), f.counter()] == [1, 1]


def test_counts(f):
    assert f.counts([1, 2, 3]) == (True, False, False, 0, 24)


def test_a_tape_grows_up_to_its_limit(f):
    for n in (0, 1, 513, 1 << 21, 7):
        assert f.taped(n) == n * (n - 1) / 2
    with pytest.raises(TrapError, match="tape is past its limit of 16777216 bytes"):
        f.taped((1 << 21) + 1)


def test_a_cell_holds_any_value(f):
    vector, unwritten, buffer = f.wide_cells([1, 2, 3], [4, 5])
    assert (list(vector), list(unwritten), list(buffer)) == ([1, 2, 3], [0, 0, 0], [4, 5])
    lane, lanes = f.lane_cells([1.5, 2.5])
    assert (lane, list(lanes)) == (2.5, [2.5, 2.5])


def test_shadows(f):
    assert f.shadows(3.0) == (0.0, 3.0, 3.0, 0.0)
    assert f.nested(3.0) == (3.0, 0.0)
    assert f.adopted(3.0) == 3.0
    assert f.kept_owner(3.0) == 3.0
    assert f.outlived(3.0) == 0.0


def test_a_zero_tangent_absorbs_any_partial(f):
    assert [f.scaled(0.0, p) for p in (math.inf, math.nan)] == [0.0, 0.0]
    assert f.scaled(2.0, math.inf) == math.inf


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("spins", (1 << 60,)),
        ("jumps", ()),
        ("nests", (1 << 60,)),
        ("seldom_loads", ([1.0], 1 << 60)),
    ],
)
def test_a_signal_stops_an_endless_call(f, name, arguments):
    function = getattr(f, name)
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            function(*arguments)
    finally:
        signal.signal(signal.SIGVTALRM, usual)
    assert f.spins(200_001) == pytest.approx(0.7390851332151607)


def test_threads_agree(f):
    taped, sizes = f.taped, range(0, 40_000, 100)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(taped, sizes)) == [n * (n - 1) / 2 for n in sizes]


def test_a_fork_runs_every_call_and_reports_a_trap(f):
    for _ in range(2):
        assert list(f.forks(3)) == [1, 1, 3]
        with pytest.raises(TrapError, match="division by zero"):
            f.forks(2)


DOUBLES = {
    0.0: "0.0",
    0.1: "0.1",
    -1.5: "-1.5",
    1200.0: "1200.0",
    0.0001: "0.0001",
    0.00001: "1e-05",
    5e-324: "5e-324",
    2.0**-44: "5.684341886080802e-14",
    2.0**53: "9007199254740992.0",
    2.0**53 + 2: "9.007199254740994e+15",
    1e100: "1e+100",
    -math.inf: "-inf",
    math.nan: "nan",
    -math.nan: "-nan",
}
FLOATS = {0.1: "0.1", 1 / 3: "0.33333334", 2.0**24: "16777216.0", 2e7: "2e+07", 1e-45: "1e-45"}


def test_numbers_print_as_in_swift(f, capfd):
    assert [f.double(x) for x in DOUBLES] == list(DOUBLES.values())
    assert [f.float(x) for x in FLOATS] == list(FLOATS.values())
    assert f.double(-0.0) == "-0.0"
    double = f.double
    for (x,) in struct.iter_unpack("d", np.random.default_rng(0).bytes(8000)):
        assert double(x) == repr(x) or math.isnan(x) or 2**53 < abs(x) < 1e16
    f.prints(-2)
    assert capfd.readouterr().out == "-2254"


def test_a_session_keeps_a_tape_and_copies_of_its_arguments(f):
    session, array, buffer = f.program.session(), np.array([2.0]), np.array([3.0])
    saved = session.call("forward", array, buffer)
    array[0] = buffer[0] = 0
    f.taped(1000)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: session.call("pullback", saved, True), range(20))
        assert [list(result) for result in results] == [[6.0]] * 20
    with pytest.raises(TrapError, match="refused"):
        session.call("pullback", saved, False)
    with pytest.raises(TrapError, match="earlier call"):
        session.call("pullback", saved, True)
