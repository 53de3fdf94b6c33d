import Foundation
import PackagePlugin

/// Has silad compile the derivatives of the functions that a target marks with `// silad:`.
@main
struct Silad: BuildToolPlugin {
  func createBuildCommands(context: PluginContext, target: Target) throws -> [Command] {
    guard let module = target as? SwiftSourceModuleTarget else {
      Diagnostics.error("the Silad plugin is for Swift targets, which '\(target.name)' is not")
      return []
    }
    guard let silad = executable() else {
      Diagnostics.error(
        """
        silad is not installed, or is not on PATH. Install it with `pip install` from a copy of \
        its repository, or set the environment variable SILAD to the path of the `silad` command
        """)
      return []
    }
    let work = context.pluginWorkDirectoryURL
    guard let plan = plan(around: work) else {
      Diagnostics.error("the Silad plugin needs `swift build` with its native build system")
      return []
    }
    let shim = work.appending(path: "SiladDerivatives.swift")
    let modules = ([target] + target.recursiveTargetDependencies).compactMap(\.sourceModule)
    let sources = modules.flatMap(\.sourceFiles).filter { [.source, .header].contains($0.type) }
    let conditions = modules.map { ($0 as? SwiftSourceModuleTarget)?.compilationConditions ?? [] }
    let manifests = packages(from: context.package).map { $0.appending(path: "Package.swift") }
    let tools = try context.tool(named: "swiftc").url.deletingLastPathComponent()
    return [
      .buildCommand(
        displayName: "Compiling the derivatives of \(target.name) with silad",
        executable: silad,
        arguments: ["plugin", plan.path, "--module", module.moduleName, "-o", shim.path]
          + ["--toolchain", tools.path],
        environment: [
          // A plugin's command may write nowhere else.
          "SILAD_CACHE": work.appending(path: "cache").path,
          // Nothing reads this, but a command that differs is run again.
          "SILAD_CONDITIONS": "\(conditions)",
        ],
        inputFiles: sources.map(\.url) + module.pluginGeneratedSources + manifests,
        outputFiles: [shim, shim.deletingPathExtension().appendingPathExtension("so")])
    ]
  }

  private func executable() -> URL? {
    let environment = ProcessInfo.processInfo.environment
    let folders = environment["PATH", default: ""].split(separator: ":")
    let candidates = environment["SILAD"].map { [$0] } ?? folders.map { "\($0)/silad" }
    return candidates.map { URL(fileURLWithPath: $0) }.first {
      FileManager.default.isExecutableFile(atPath: $0.path) && !$0.hasDirectoryPath
    }
  }

  /// Where SwiftPM is about to write this build's commands, which have each module's real flags.
  /// No interface tells a plugin those, nor the configuration. The plan for plugins' tools does.
  private func plan(around work: URL) -> URL? {
    guard let outputs = work.path.range(of: "/plugins/outputs/", options: .backwards) else {
      return nil
    }
    let scratch = URL(fileURLWithPath: String(work.path[..<outputs.lowerBound]))
    let manifest = scratch.appending(path: "plugin-tools.yaml")
    let tools = try? String(contentsOf: manifest, encoding: .utf8)
    let configuration = ["debug", "release"].first { tools?.contains("-\($0).module\"") == true }
    return configuration.map { scratch.appending(path: "\($0).yaml") }
  }

  private func packages(from root: Package) -> [URL] {
    var found = [root]
    var index = 0
    while index < found.count {
      let needed = found[index].dependencies.map(\.package)
      found += needed.filter { package in !found.contains { $0.id == package.id } }
      index += 1
    }
    return found.map(\.directoryURL)
  }
}
