// What Swift's runtime knows of a type. All of this is part of its stable ABI.

private nonisolated extension Silad {
  enum Reflection {
    struct Field { let name: String, type: Any.Type, offset: Int }

    private struct FieldName {
      var text: UnsafePointer<CChar>? = nil
      var free: (@convention(c) (UnsafePointer<CChar>?) -> Void)? = nil
      var isStrong = false, isVar = false
    }

    @_silgen_name("swift_reflectionMirror_recursiveCount")
    private static func fieldCount(_: Any.Type) -> Int

    @_silgen_name("swift_reflectionMirror_recursiveChildMetadata")
    private static func fieldType(_: Any.Type, _: Int, _: UnsafeMutableRawPointer) -> Any.Type

    @_silgen_name("swift_reflectionMirror_recursiveChildOffset")
    private static func fieldOffset(_: Any.Type, _: Int) -> Int

    private static let tupleKind = 0x301, enumKinds = [0x201, 0x202]

    private static func metadata(of type: Any.Type) -> UnsafeRawPointer {
      Swift.unsafeBitCast(type, to: UnsafeRawPointer.self)
    }

    /// A raw identifier is kept with its backticks, and with spaces that do not break.
    static func plain(_ name: String) -> String {
      String(name.filter { $0 != "`" }.map { $0 == "\u{a0}" ? " " : $0 })
    }

    static func size(of type: Any.Type) -> Int {
      func open<T>(_: T.Type) -> Int { MemoryLayout<T>.size }
      return Swift._openExistential(type, do: open)
    }

    /// Of a struct, a tuple, or a class and its superclasses.
    static func fields(of type: Any.Type) -> [Field] {
      (0..<fieldCount(type)).map { index in
        var name = FieldName()
        let inner = Swift.withUnsafeMutablePointer(to: &name) { fieldType(type, index, $0) }
        defer { name.free?(name.text) }
        let text = name.text.map { plain(String(cString: $0)) } ?? ""
        return Field(name: text, type: inner, offset: fieldOffset(type, index))
      }
    }

    /// What is left of a type once tuples are taken apart.
    static func spread(_ type: Any.Type, at offset: Int) -> [Field] {
      guard metadata(of: type).load(as: Int.self) == tupleKind else {
        return [Field(name: "", type: type, offset: offset)]
      }
      return fields(of: type).flatMap { spread($0.type, at: offset + $0.offset) }
    }

    /// The target of a 32-bit offset from the place where that is stored.
    private static func follow(_ place: UnsafeRawPointer) -> UnsafeRawPointer? {
      let distance = Int(place.load(as: Int32.self))
      return distance == 0 ? nil : place + distance
    }

    struct Enum {
      private typealias Raw = UnsafeRawPointer
      private let metadata: Raw, size: Int
      private let getTag: @convention(c) (Pointer, Raw) -> UInt32
      private let project: @convention(c) (Pointer, Raw) -> Void
      private let inject: @convention(c) (Pointer, UInt32, Raw) -> Void

      init(_ type: Any.Type) {
        metadata = Reflection.metadata(of: type)
        size = Reflection.size(of: type)
        require(enumKinds.contains(metadata.load(as: Int.self)), type)
        let witnesses = metadata.load(fromByteOffset: -8, as: Raw.self)
        func witness<T>(_ index: Int) -> T {
          Swift.unsafeBitCast(witnesses.load(fromByteOffset: 8 * index, as: Raw.self), to: T.self)
        }
        (getTag, project, inject) = (witness(11), witness(12), witness(13))
      }

      /// In the order of their tags.
      var cases: [(name: String, payload: Any.Type?)] {
        let descriptor = metadata.load(fromByteOffset: 8, as: Raw.self)
        guard let fields = follow(descriptor + 16) else {
          Swift.fatalError("silad needs reflection metadata, which this build leaves out")
        }
        return (0..<Int(fields.load(fromByteOffset: 12, as: UInt32.self))).map { index in
          let record = fields + 16 + 12 * index
          let name = follow(record + 8)!.assumingMemoryBound(to: CChar.self)
          let payload = follow(record + 4).map { type(named: $0, descriptor) }
          return (plain(String(cString: name)), payload)
        }
      }

      private func type(named name: Raw, _ descriptor: Raw) -> Any.Type {
        let bytes = name.assumingMemoryBound(to: UInt8.self)
        var length = 0
        // A control character begins a reference of four or eight bytes, which may hold zeros.
        while bytes[length] != 0 {
          length += bytes[length] < 0x18 ? 5 : bytes[length] < 0x20 ? 9 : 1
        }
        return Swift._getTypeByMangledNameInContext(
          bytes, UInt(length), genericContext: descriptor, genericArguments: metadata + 16)!
      }

      func tag(of value: Pointer) -> Int { Int(getTag(value, metadata)) }

      func withPayload(of value: Pointer, _ body: (Pointer) -> Void) {
        Swift.withUnsafeTemporaryAllocation(byteCount: Swift.max(size, 1), alignment: 16) {
          let copy = $0.baseAddress!
          copy.copyMemory(from: value, byteCount: size)
          project(copy, metadata)
          body(copy)
        }
      }

      func inject(_ tag: Int, into payload: Pointer) { inject(payload, UInt32(tag), metadata) }
    }
  }
}
