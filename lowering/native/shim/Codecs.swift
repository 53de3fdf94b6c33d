// How each kind of value crosses.

private nonisolated extension Silad {
  final class Bytes: Codec {
    let size: Int
    init(_ offset: Int, _ at: Int, _ size: Int) {
      self.size = size
      super.init(offset, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      (payload + at).copyMemory(from: value, byteCount: size)
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      value.copyMemory(from: payload + at, byteCount: size)
    }
  }

  final class Text: Codec {
    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      let bytes = value.load(as: String.self).utf8
      let object = session.object(size: bytes.count, length: bytes.count)
      UnsafeMutableRawBufferPointer(start: Silad.payload(of: object), count: bytes.count)
        .copyBytes(from: bytes)
      store(object, in: payload, at)
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      value.initializeMemory(as: String.self, to: string(reference(in: payload, at)))
    }
  }

  /// Where these are in the storage of an array, whose layout is frozen.
  static var arrayCount: Int { 16 }
  static var arrayElements: Int { 32 }

  /// An array of numbers, or of structs of them, is lent to silad without a copy.
  final class Elements<Element>: Codec {
    let element: Plan, isSame: Bool
    let stride = MemoryLayout<Element>.stride

    init(_ offset: Int, _ at: Int, _ element: Plan) {
      self.element = element
      isSame = Swift._isPOD(Element.self) && element.isSame(stride: stride)
      super.init(offset, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      if isSame {
        if session.instanceDepth > 0 { session.kept.append(value.load(as: [Element].self)) }
        // Unspecialized, Array's own methods would take longer than a short row's arithmetic.
        let storage = value.assumingMemoryBound(to: Pointer.self).pointee
        let count = (storage + arrayCount).assumingMemoryBound(to: Int.self).pointee
        let first = storage + arrayElements
        let object = session.object(size: count * stride, length: count, lent: first)
        return store(object, in: payload, at)
      }
      value.load(as: [Element].self).withUnsafeBytes { bytes in
        let count = bytes.count / stride, first = Pointer(mutating: bytes.baseAddress)
        let object = session.object(size: count * element.size, length: count)
        var index = 0
        while index < count {
          let target = Silad.payload(of: object) + index * element.size
          element.write(first! + index * stride, to: target, session)
          index += 1
        }
        store(object, in: payload, at)
      }
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      let object = reference(in: payload, at), count = length(of: object)
      let array = [Element](unsafeUninitializedCapacity: count) { buffer, filled in
        guard count > 0 else { return }
        let first = Pointer(buffer.baseAddress!), source = Silad.payload(of: object!)
        if isSame {
          first.copyMemory(from: source, byteCount: count * stride)
          filled = count
        }
        while filled < count {
          element.read(first + filled * stride, from: source + filled * element.size, session)
          filled += 1
        }
      }
      value.initializeMemory(as: [Element].self, to: array)
    }
  }

  /// A dictionary or set crosses as its keys and its values.
  final class Table<Whole, Key, Value>: Codec {
    typealias Entries = ([Key], [Value])
    let size: Int, step: Int, entries: Plan
    let split: (Whole) -> Entries, join: (Entries) -> Whole

    init(
      _ offset: Int, _ at: Int, _ size: Int, _ step: Int, _ planner: Planner, _ storage: Int,
      split: @escaping (Whole) -> Entries, join: @escaping (Entries) -> Whole
    ) {
      (self.size, self.step, self.split, self.join) = (size, step, split, join)
      entries = planner.innerPlan(storage, Entries.self)
      super.init(offset, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      let parts = split(value.load(as: Whole.self))
      session.kept.append(parts)
      let table: Pointer = session.run(step, entries.object(of: parts, session))
      (payload + at).copyMemory(from: Silad.payload(of: table), byteCount: size)
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      value.initializeMemory(as: Whole.self, to: join(entries.value(from: payload + at, session)))
    }
  }

  /// The payload of an indirect case is laid out as that of any other with its type.
  indirect enum Box<Content> { case holding(Content) }

  final class Indirect<Content>: Codec {
    let content: Plan
    init(_ at: Int, _ content: Plan) {
      self.content = content
      super.init(0, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      guard case .holding(let inner) = value.load(as: Box<Content>.self) else { return }
      store(content.object(of: inner, session), in: payload, at)
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      let source = Silad.payload(of: reference(in: payload, at)!)
      let box = Box<Content>.holding(content.value(from: source, session))
      value.initializeMemory(as: Box<Content>.self, to: box)
    }
  }

  final class Cases: Codec {
    let type: Reflection.Enum
    /// By Swift's tag.
    var cases: [(tag: Int32, payload: Plan)] = []

    init(_ offset: Int, _ at: Int, _ type: Any.Type, _ members: [Member], _ planner: Planner) {
      self.type = Reflection.Enum(type)
      super.init(offset, at)
      for (name, payloadType) in self.type.cases {
        guard let tag = members.firstIndex(where: { $0.name == name }) else { mismatch(type) }
        let payload = Plan(size: 0)
        if let payloadType { payload.parts = planner.codecs(members[tag].parts, payloadType, 0) }
        cases.append((Int32(tag), payload))
      }
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      let found = cases[type.tag(of: value)]
      payload.storeBytes(of: found.tag, toByteOffset: at, as: Int32.self)
      type.withPayload(of: value) { found.payload.write($0, to: payload, session) }
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      let tag = payload.load(fromByteOffset: at, as: Int32.self)
      let index = cases.firstIndex { $0.tag == tag }!
      cases[index].payload.read(value, from: payload, session)
      type.inject(index, into: value)
    }
  }

  /// A class instance or an existential: an object that begins with the tag of its type.
  final class Dynamic<Static>: Codec {
    let storages: [Int]
    init(_ offset: Int, _ at: Int, _ storages: [Int]) {
      self.storages = storages
      super.init(offset, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      let content: Any = value.load(as: Static.self), type = Swift.type(of: content)
      let storage = session.planner.storage(among: storages, for: type)
      func open<T>(_: T.Type) -> Pointer {
        let inner = content as! T
        if T.self is AnyClass { return session.object(for: inner as AnyObject, storage) }
        let object = session.planner.plan(storage, T.self).object(of: inner, session)
        let tag = session.planner.storages[storage].tag
        Silad.payload(of: object).storeBytes(of: tag, as: Int32.self)
        session.kept.append(inner)
        session.types[tag] = T.self
        return object
      }
      store(Swift._openExistential(type, do: open), in: payload, at)
    }

    override func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      let object = reference(in: payload, at)!, source = Silad.payload(of: object)
      if let instance = session.instances[object]?.instance {
        value.initializeMemory(as: Static.self, to: instance as! Static)
        return
      }
      guard let type = session.types[source.load(as: Int32.self)] else {
        Swift.fatalError("silad cannot give back this '\(Static.self)': its type is new")
      }
      func open<T>(_: T.Type) -> Any {
        let storage = session.planner.storage(among: storages, for: T.self)
        return session.planner.plan(storage, T.self).value(from: source, session) as T
      }
      value.initializeMemory(as: Static.self, to: Swift._openExistential(type, do: open) as! Static)
    }
  }

  final class Metatype: Codec {
    let storages: [Int]
    init(_ offset: Int, _ at: Int, _ storages: [Int]) {
      self.storages = storages
      super.init(offset, at)
    }

    override func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      let storage = session.planner.storage(among: storages, for: value.load(as: AnyClass.self))
      let tag = session.planner.storages[storage].tag
      payload.storeBytes(of: tag, toByteOffset: at, as: Int32.self)
    }
  }
}

private nonisolated protocol SiladArray {
  associatedtype Element
}

nonisolated extension SiladArray {
  fileprivate static func siladCodec(
    _ offset: Int, _ at: Int, _ planner: Silad.Planner, _ storage: Int
  ) -> Silad.Codec {
    Silad.Elements<Element>(offset, at, planner.innerPlan(storage, Element.self))
  }
}

nonisolated extension Swift.Array: SiladArray {}
nonisolated extension Swift.ContiguousArray: SiladArray {}

private nonisolated protocol SiladTable {
  static func siladCodec(
    _ offset: Int, _ at: Int, _ size: Int, _ step: Int, _ planner: Silad.Planner, _ storage: Int
  ) -> Silad.Codec
}

nonisolated extension Swift.Dictionary: SiladTable {
  fileprivate static func siladCodec(
    _ offset: Int, _ at: Int, _ size: Int, _ step: Int, _ planner: Silad.Planner, _ storage: Int
  ) -> Silad.Codec {
    Silad.Table<Self, Key, Value>(
      offset, at, size, step, planner, storage,
      split: { ([Key]($0.keys), [Value]($0.values)) },
      join: { Self(uniqueKeysWithValues: Swift.zip($0.0, $0.1)) })
  }
}

nonisolated extension Swift.Set: SiladTable {
  fileprivate static func siladCodec(
    _ offset: Int, _ at: Int, _ size: Int, _ step: Int, _ planner: Silad.Planner, _ storage: Int
  ) -> Silad.Codec {
    Silad.Table<Self, Element, Void>(
      offset, at, size, step, planner, storage,
      split: { ([Element]($0), $0.map { _ in () }) }, join: { Self($0.0) })
  }
}
