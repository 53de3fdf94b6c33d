"""A package that builds a macro of its own, and expands it."""

import silad

PLUGIN = r"""
    import Foundation

    // Without swift-syntax: swiftc and a macro exchange JSON, each message after its length.
    @main struct Plugin {
      static func reply(to request: String) -> String {
        if request.contains("getCapability") {
          return #"{"getCapabilityResult":{"capability":{"protocolVersion":7}}}"#
        }
        let source = request.contains("expandAttachedMacro")
          ? "func cube() -> Double { v * v * v }" : "{ (t: Double) in FACTOR * t * t }"
        return #"{"expandMacroResult":{"expandedSource":"\#(source)","diagnostics":[]}}"#
      }
      static func main() throws {
        while let head = try FileHandle.standardInput.read(upToCount: 8), head.count == 8 {
          let count = head.withUnsafeBytes { $0.loadUnaligned(as: Int.self) }
          let request = try FileHandle.standardInput.read(upToCount: count) ?? Data()
          let body = Data(reply(to: String(decoding: request, as: UTF8.self)).utf8)
          FileHandle.standardOutput.write(withUnsafeBytes(of: body.count) { Data($0) } + body)
        }
      }
    }
    """
SOURCES = {
    "Sources/Lib/Macros.swift": """
        @freestanding(expression)
        macro parabola() -> (Double) -> Double = #externalMacro(module: "Impl", type: "Parabola")
        @attached(member, names: named(cube))
        macro Cubed() = #externalMacro(module: "Impl", type: "Cubed")
        @Cubed struct Side { var v: Double }
        """,
    "Sources/Lib/Lib.swift": """
        public func f(_ x: Double) -> Double {
          let parabola = #parabola
          return parabola(x) + Side(v: x).cube()
        }
        """,
}


def test_expansions_are_differentiated_and_follow_an_edit_of_the_macro(write, manifest, tmp_path):
    targets = 'targets: [.macro(name: "Impl"), .target(name: "Lib", dependencies: ["Impl"])]'
    package = manifest(targets).replace("\nimport", "\nimport CompilerPluginSupport\nimport")
    write(tmp_path, SOURCES | {"Package.swift": package})
    for factor in (3, 5):
        write(tmp_path, {"Sources/Impl/Impl.swift": PLUGIN.replace("FACTOR", str(factor))})
        found = silad.value_and_grad(silad.load(tmp_path)["f"])(2.0)
        assert found == (4 * factor + 8, 4 * factor + 12)
