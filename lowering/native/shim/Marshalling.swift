// Moves values between Swift's layout and silad's. Swift's is read from the runtime's metadata, so
// no property has to be visible or assignable from here.

private nonisolated extension Silad {
  enum Layout {
    case bytes(Int, Int)
    case text(Int)
    case elements(Int, Int)
    case box(Int, Int)
    case table(Int, Int, Int, Int)
    case fields([Member])
    case cases(Int, [Member])
    case instance(Int, [Int])
    case existential(Int, [Int])
    case metatype(Int, [Int])
    case unused
  }

  struct Member {
    let name: String, parts: [Layout], changes: Bool
    init(_ name: String, _ parts: [Layout], _ changes: Bool) {
      (self.name, self.parts, self.changes) = (name, parts, changes)
    }
  }

  struct Storage {
    let size: Int, parts: [Layout], name: String, tag: Int32
    init(_ size: Int, _ parts: [Layout], _ name: String, _ tag: Int32) {
      (self.size, self.parts, self.name, self.tag) = (size, parts, name, tag)
    }
  }

  /// One part of a value, which is at `offset` in Swift's memory and at `at` in a payload.
  class Codec {
    final let offset: Int, at: Int
    init(_ offset: Int, _ at: Int) { (self.offset, self.at) = (offset, at) }

    /// Borrows the value.
    func write(_ value: Pointer, to payload: Pointer, _ session: Session) {}
    /// Initializes the value.
    func read(_ value: Pointer, from payload: Pointer, _ session: Session) {}
  }

  /// All the parts of a value.
  final class Plan {
    @exclusivity(unchecked) var parts: [Codec] = []
    let size: Int
    init(size: Int) { self.size = size }

    /// Whether values that are `stride` apart look the same on both sides.
    func isSame(stride: Int) -> Bool {
      stride == size && parts.allSatisfy { $0 is Bytes && $0.offset == $0.at }
    }

    func write(_ value: Pointer, to payload: Pointer, _ session: Session) {
      var index = 0
      while index < parts.count {
        parts[index].write(value + parts[index].offset, to: payload, session)
        index += 1
      }
    }

    func read(_ value: Pointer, from payload: Pointer, _ session: Session) {
      var index = 0
      while index < parts.count {
        parts[index].read(value + parts[index].offset, from: payload, session)
        index += 1
      }
    }

    func object<T>(of value: T, _ session: Session) -> Pointer {
      let object = session.object(size: size)
      Swift.withUnsafePointer(to: value) {
        write(Pointer(mutating: $0), to: payload(of: object), session)
      }
      return object
    }

    func value<T>(from payload: Pointer, _ session: Session) -> T {
      Swift.withUnsafeTemporaryAllocation(of: T.self, capacity: 1) {
        read(Pointer($0.baseAddress!), from: payload, session)
        return $0.baseAddress!.move()
      }
    }
  }

  /// Pairs layouts with types, once for each. A finished plan serves any thread.
  final class Planner {
    let storages: [Storage]
    private var plans: [(storage: Int, type: Any.Type, plan: Plan)] = []
    private var choices: [(candidates: [Int], type: Any.Type, storage: Int)] = []
    private let lock = Lock()
    init(_ storages: [Storage]) { self.storages = storages }

    func plan(_ storage: Int, _ type: Any.Type) -> Plan {
      lock.holding { innerPlan(storage, type) }
    }

    /// One for each stored property of a class that the function may assign.
    func changes(_ storage: Int, _ type: Any.Type) -> [(field: Reflection.Field, plan: Plan)] {
      guard case .fields(let members) = storages[storage].parts[0],
        members.contains(where: { $0.changes })
      else { return [] }
      return properties(members, type).filter { $0.0.changes }.map { member, field in
        let plan = Plan(size: 0)
        plan.parts = lock.holding { codecs(member.parts, field.type, 0) }
        return (field, plan)
      }
    }

    /// For a codec that is being made, while the lock is held.
    func innerPlan(_ storage: Int, _ type: Any.Type) -> Plan {
      for known in plans where known.storage == storage && known.type == type { return known.plan }
      let plan = Plan(size: storages[storage].size)
      plans.append((storage, type, plan))
      plan.parts = codecs(storages[storage].parts, type, 0)
      return plan
    }

    /// Which of these describes a type that only a run knows.
    func storage(among candidates: [Int], for type: Any.Type) -> Int {
      lock.holding {
        for known in choices where known.type == type && known.candidates == candidates {
          return known.storage
        }
        let name = Reflection.plain(Swift._typeName(type, qualified: false)).prefix { $0 != "<" }
        guard let found = candidates.first(where: { storages[$0].name == name }) else {
          Swift.fatalError("silad did not compile this derivative for the type '\(type)'")
        }
        choices.append((candidates, type, found))
        return found
      }
    }

    func codecs(_ parts: [Layout], _ type: Any.Type, _ offset: Int) -> [Codec] {
      // These stand for a whole tuple.
      switch parts.count == 1 ? parts[0] : nil {
      case .unused?, .box?: return codecs(parts[0], type, offset)
      default: break
      }
      let elements = Reflection.spread(type, at: offset)
      require(elements.count == parts.count, type)
      return Swift.zip(parts, elements).flatMap { codecs($0, $1.type, $1.offset) }
    }

    /// Each stored property with its description.
    private func properties(_ members: [Member], _ type: Any.Type) -> [(Member, Reflection.Field)] {
      let fields = Reflection.fields(of: type)
      require(fields.count == members.count, type)
      if fields.count == 1 { return [(members[0], fields[0])] }
      let named = Swift.Dictionary(grouping: fields) { $0.name }
      var seen: [String: Int] = [:]
      // A subclass may repeat the name of a private property.
      return members.map { member in
        let count = seen[member.name, default: 0]
        seen[member.name] = count + 1
        require(count < named[member.name, default: []].count, type)
        return (member, named[member.name]![count])
      }
    }

    private func codecs(_ layout: Layout, _ type: Any.Type, _ offset: Int) -> [Codec] {
      switch layout {
      case .bytes(let at, let size):
        require(size <= Reflection.size(of: type), type)
        return [Bytes(offset, at, size)]
      case .text(let at):
        require(type == String.self, type)
        return [Text(offset, at)]
      case .elements(let at, let storage):
        guard let array = type as? any SiladArray.Type else { mismatch(type) }
        return [array.siladCodec(offset, at, self, storage)]
      case .table(let at, let size, let storage, let step):
        guard let table = type as? any SiladTable.Type else { mismatch(type) }
        return [table.siladCodec(offset, at, size, step, self, storage)]
      case .box(let at, let storage):
        func open<T>(_: T.Type) -> Codec { Indirect<T>(at, innerPlan(storage, T.self)) }
        return [Swift._openExistential(type, do: open)]
      case .fields(let members):
        return properties(members, type).flatMap { codecs($0.parts, $1.type, offset + $1.offset) }
      case .cases(let at, let members):
        return [Cases(offset, at, type, members, self)]
      case .instance(let at, let storages), .existential(let at, let storages):
        func open<T>(_: T.Type) -> Codec { Dynamic<T>(offset, at, storages) }
        return [Swift._openExistential(type, do: open)]
      case .metatype(let at, let storages):
        return [Metatype(offset, at, storages)]
      case .unused:
        return []
      }
    }
  }

  static func mismatch(_ type: Any.Type) -> Never {
    Swift.fatalError("'\(type)' is not as silad saw it: write the shim again")
  }

  static func require(_ condition: Bool, _ type: Any.Type) {
    if !condition { mismatch(type) }
  }
}
