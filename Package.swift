// swift-tools-version: 6.0
// The build plugin. The compiler that it runs is installed with pip.
import PackageDescription

let package = Package(
  name: "silad",
  products: [.plugin(name: "Silad", targets: ["Silad"])],
  targets: [.plugin(name: "Silad", capability: .buildTool())]
)
