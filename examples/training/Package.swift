// swift-tools-version: 6.0
import PackageDescription

let package = Package(
  name: "training",
  dependencies: [.package(name: "silad", path: "../..")],
  targets: [
    .target(name: "Network", plugins: [.plugin(name: "Silad", package: "silad")]),
    .executableTarget(name: "train", dependencies: ["Network"]),
    .testTarget(name: "NetworkTests", dependencies: ["Network"]),
  ]
)
