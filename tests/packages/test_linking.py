"""Modules that import each other, and that have the same names for different things."""

import pytest

import silad
from silad.cli import main

TARGETS = """targets: [
  .target(name: "Flat", swiftSettings: [.define("STIFF"), .swiftLanguageMode(.v5)]),
  .target(name: "Deep"),
  .target(name: "Umbrella", dependencies: ["Flat"]),
  .executableTarget(name: "App", dependencies: ["Umbrella", "Deep"], swiftSettings: [
    .enableUpcomingFeature("ExistentialAny"), .unsafeFlags(["-warnings-as-errors"])]),
  .executableTarget(name: "Tool"),
  .testTarget(name: "Checks", dependencies: ["Deep"])]"""

SOURCES = {
    "Sources/Flat/Shapes.swift": """
        import _Differentiation
        public protocol Shape {
          static var order: Double { get }
          func area(_ t: Double) -> Double
          func twice(_ t: Double) -> Double
        }
        extension Shape { public func twice(_ t: Double) -> Double { 2 * area(t) } }
        public struct Point: Shape {
          public var x: Double
          public init(x: Double) { self.x = x }
          public static var order: Double { 2 }
          public func area(_ t: Double) -> Double { x * t }
        }
        public struct Vector<S: FloatingPoint> {
          public var a: S
          public init(a: S) { self.a = a }
          public static func + (l: Vector, r: Vector) -> Vector { Vector(a: l.a + r.a) }
        }
        public struct Range { public var low: Double; public init(low: Double) { self.low = low } }
        open class Base {
          public init() {}
          open func apply(_ x: Double) -> Double { hidden(x) }
          func hidden(_ x: Double) -> Double { x * x }
        }
        public typealias Scalar = Double
        public let table: [Scalar] = [1, 2, 3]
        var gain = 4.0, drift = 1.0
        public func currentGain() -> Double { gain }
        public func drifting(_ x: Double) -> Double { x * drift }
        package func disturb(_ change: (inout Double) -> Void) { change(&drift) }
        private struct Helper { var p: Double }
        package func shared(_ x: Double = 2) -> Double { x * Helper(p: x).p }
        public func rough(_ x: Double) -> Double { x }
        public func same(_ x: Double) -> Double { x }
        """,
    "Sources/Flat/More.swift": """
        import _Differentiation
        private struct Helper { var q: Float, p: Double }
        public func tripled(_ x: Double) -> Double { Helper(q: 1, p: 3 * x).p }
        @usableFromInline struct Box {
          @usableFromInline var v: Double
          @usableFromInline init(v: Double) { self.v = v }
        }
        @inlinable public func inlined(_ x: Double) -> Double { Box(v: x).v * tripled(x) }
        public func mode(_ x: Double) -> Double {
          #if STIFF && swift(<6) && SWIFT_PACKAGE
          10 * x
          #else
          x
          #endif
        }
        public struct Wrap<T> { var v: T }
        extension Aliased: Shape where T == Double {
          struct Inner { var k: T }
          public static var order: Double { 0 }
          public func area(_ t: Double) -> Double { v * Inner(k: t).k }
        }
        public typealias Aliased<T> = Wrap<T>
        func aliased(_ x: Double) -> Double { ((Wrap(v: x) as Any) as? any Shape)?.area(x) ?? 0 }
        @derivative(of: rough)
        public func forward(_ x: Double) -> (value: Double, differential: (Double) -> Double) {
          (x, { 43 * $0 })
        }
        public actor Unreached { var n = 0; func f() async { n += 1 } }
        """,
    "Sources/Deep/Deep.swift": """
        public protocol Shape { func area(_ t: Double) -> Double }
        public struct Point: Shape {
          public var y: Float = 1, x: Double
          public init(x: Double) { self.x = x }
          public func area(_ t: Double) -> Double { x * t * t }
        }
        /* struct Point { /* } */ */
        public struct Vector<S: FloatingPoint> {
          public var b: S, a: S
          public init(a: S) { self.a = a; b = a * a }
          public var text: String { "}\\(["}"].count) }" }
          public static func + (l: Vector, r: Vector) -> Vector { Vector(a: l.a + r.b) }
        }
        extension Vector { public var doubled: Vector { self + self } }
        public typealias Scalar = Float
        public typealias Base = Int
        struct Box { var u = 1, v = 2.0 }
        public func same(_ x: Double) -> Double { x * Box().v }
        """,
    "Sources/Umbrella/Umbrella.swift": "@_exported import Flat",
    "Sources/App/App.swift": """
        import Deep
        import Umbrella
        import _Differentiation
        extension Deep.Point: Flat.Shape { public static var order: Double { 5 } }
        struct Pair { var a: Flat.Point, b: Deep.Point }
        final class Sub: Flat.Base {
          override func apply(_ x: Double) -> Double { x * super.apply(x) }
        }
        func order<T: Flat.Shape>(_: T.Type) -> Double { T.order }
        @derivative(of: rough)
        public func slope(_ x: Double) -> (value: Double, pullback: (Double) -> Double) {
          (x, { 42 * $0 })
        }
        func fields(_ x: Double) -> Double {
          let pair = Pair(a: Flat.Point(x: x), b: Deep.Point(x: x))
          return pair.a.twice(x) + pair.b.twice(x) + Double(pair.b.y)
        }
        func metatypes(_ x: Double) -> Double {
          x * (order(Flat.Point.self) + 10 * order(Deep.Point.self))
        }
        func generics(_ x: Double) -> Double {
          (Flat.Vector(a: x) + Flat.Vector(a: x)).a + Deep.Vector(a: x).doubled.a
        }
        func classes(_ x: Double) -> Double { (Sub() as Flat.Base).apply(x) }
        func globals(_ x: Double) -> Double { x * table[2] * currentGain() }
        func access(_ x: Double) -> Double { shared() + shared(x) + inlined(x) }
        func registered(_ x: Double) -> Double { rough(x) + Flat.same(x) + Deep.same(x) }
        func existentials(_ x: Double) -> Double {
          let shapes: [any Flat.Shape] = [Flat.Point(x: x), Deep.Point(x: 2)]
          return (0..<2).reduce(Flat.Range(low: x).low) { $0 + shapes[$1].area(x) }
        }
        func local(_ x: Double) -> Double {
          struct Point { var z: Double }
          var unchanged = Point(z: x)
          unchanged.z *= x
          return unchanged.z
        }
        """,
    "Sources/App/main.swift": """
        import Deep
        import Flat
        print(fields(3), Pair(a: Flat.Point(x: 1), b: Deep.Point(x: 2)))
        """,
    "Sources/Tool/main.swift": """
        let rate = 7.0
        func scripted(_ x: Double) -> Double { x * rate }
        print(scripted(2))
        """,
    "Tests/Checks/Checks.swift": """
        @testable import Deep
        func tested(_ x: Double) -> Double { x * Box().v }
        """,
}


@pytest.fixture(scope="module")
def package(write, manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("linking") / "größe 2"
    return write(folder, {"Package.swift": manifest(TARGETS), **SOURCES})


@pytest.fixture(scope="module")
def module(package):
    return silad.load(package)


@pytest.mark.parametrize(
    ("name", "value", "slope"),
    [
        ("mode", 30, 10),
        ("fields", 2 * 9 + 2 * 27 + 1, 4 * 3 + 6 * 9),
        ("metatypes", 3 * 52, 52),
        ("generics", 6 + 3 + 9, 2 + 1 + 6),
        ("classes", 27, 27),
        ("globals", 36, 12),
        ("access", 4 + 9 + 27, 6 + 18),
        ("registered", 12, 45),
        ("existentials", 3 + 9 + 18, 1 + 6 + 12),
        ("local", 9, 6),
        ("aliased", 9, 6),
        ("scripted", 21, 7),
        ("Flat.same", 3, 1),
        ("Deep.same", 6, 2),
    ],
)
def test_values_and_slopes(module, name, value, slope):
    assert silad.value_and_grad(module[name])(3.0) == (value, slope)


def test_a_global_that_some_function_changes_is_refused(module):
    with pytest.raises(silad.CompileError, match="drift"):
        module["drifting"](1.0)


def test_only_what_is_reached_is_read(package):
    module = silad.load(package)
    assert "func.func" in module["globals"].ir("core")
    functions = module._origin.with_unit(lambda unit: unit.functions)
    read = [symbol for symbol, function in functions.items() if function.is_loaded]
    assert any("currentGain" in symbol for symbol in read)
    assert not any("area" in symbol or "disturb" in symbol for symbol in read)


def test_derivatives_that_are_registered_in_two_modules(module):
    assert silad.jvp(module["rough"], (1.0,), (1.0,)) == (1, 43)
    assert silad.grad(module["rough"])(1.0) == 42


def test_names(module):
    with pytest.raises(silad.FunctionNameError, match=r"ambiguous(?s:.*)Deep\.same"):
        module["same"]
    assert module["Deep.Point.area"](2.0, {"y": 0, "x": 5}) == 20
    assert "tested(_:)" not in list(module)


def test_running_an_executable(package, capfd):
    assert main(["run", str(package)]) == 1
    assert "--module" in capfd.readouterr().err
    assert main(["run", str(package), "--module", "App"]) == 0
    pair = "Pair(a: Flat.Point(x: 1.0), b: Deep.Point(y: 1.0, x: 2.0))"
    assert capfd.readouterr().out == f"73.0 {pair}\n"


def test_a_test_target(package):
    module = silad.load(package, target="Checks")
    assert list(module) == ["tested(_:)"]
    assert module["tested"](3.0) == module["same"](3.0) == 6
    with pytest.raises(silad.CompileError, match="no module is named 'Cheks'; there are App, "):
        silad.load(package, target="Cheks")
