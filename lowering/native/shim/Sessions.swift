// Calls compiled code. A session holds all the memory of one forward sweep and its pullback.

private nonisolated extension Silad {
  typealias Pointer = UnsafeMutableRawPointer
  typealias Entry = @convention(c) (Pointer?, Int64, UnsafeMutablePointer<Pointer?>?) -> Int32

  static func payload(of object: Pointer) -> Pointer {
    object.load(fromByteOffset: objectPayload, as: Pointer.self)
  }

  static func length(of object: Pointer?) -> Int {
    object?.load(fromByteOffset: objectLength, as: Int.self) ?? 0
  }

  static func reference(in payload: Pointer, _ at: Int) -> Pointer? {
    payload.load(fromByteOffset: at, as: Pointer?.self)
  }

  static func store(_ object: Pointer, in payload: Pointer, _ at: Int) {
    (payload + at).assumingMemoryBound(to: Pointer.self).pointee = object
  }

  static func string(_ object: Pointer?) -> String {
    let bytes = UnsafeRawBufferPointer(start: object.map(payload), count: length(of: object))
    return String(decoding: bytes, as: UTF8.self)
  }

  final class Lock {
    private let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
    init() { pthread_mutex_init(mutex, nil) }
    deinit {
      pthread_mutex_destroy(mutex)
      mutex.deallocate()
    }

    func holding<T>(_ body: () -> T) -> T {
      pthread_mutex_lock(mutex)
      defer { pthread_mutex_unlock(mutex) }
      return body()
    }
  }

  /// Zeroed memory that is given back all at once, from some point on.
  final class Arena {
    struct Top { var chunk = -1, next: Pointer? = nil, room = 0 }
    private var chunks: [(start: Pointer, size: Int)] = []
    @exclusivity(unchecked) var top = Top()

    deinit { for chunk in chunks { chunk.start.deallocate() } }

    func allocate(_ size: Int) -> Pointer {
      let size = (size + 15) & ~15
      while size > top.room {
        let chunk = top.chunk + 1
        if chunk == chunks.count {
          let room = Swift.max(size, 512 << Swift.min(chunk, 12))
          chunks.append((.allocate(byteCount: room, alignment: 16), room))
        }
        top = Top(chunk: chunk, next: chunks[chunk].start, room: chunks[chunk].size)
      }
      let start = top.next!
      (top.next, top.room) = (start + size, top.room - size)
      return memset(start, 0, size)
    }
  }

  final class Session {
    let entry: Entry, planner: Planner, lock = Lock(), arena = Arena()
    private let context = Pointer.allocate(byteCount: contextSize, alignment: 16)

    /// The values whose memory silad borrows.
    var kept: [Any] = []
    /// Above zero inside a class instance, whose arrays the app may replace at any time.
    @exclusivity(unchecked) var instanceDepth = 0
    var instances: [Pointer: (instance: AnyObject, storage: Int)] = [:]
    private var objects: [ObjectIdentifier: Pointer] = [:]
    /// Those that have crossed in existentials, by their tags.
    var types: [Int32: Any.Type] = [:]

    init(_ entry: Entry, _ planner: Planner) {
      (self.entry, self.planner) = (entry, planner)
      context.initializeMemory(as: UInt8.self, repeating: 0, count: contextSize)
    }

    deinit {
      _ = entry(context, Int64(drainStep), nil)
      context.deallocate()
    }

    /// One that silad neither frees nor changes in place.
    func object(size: Int, length: Int = 0, lent: Pointer? = nil) -> Pointer {
      let object = arena.allocate(objectSize + (lent == nil ? size : 0))
      let words = object.assumingMemoryBound(to: Int.self)
      words[objectCount / 8] = immortal
      words[objectPayloadSize / 8] = size
      words[objectLength / 8] = length
      store(lent ?? object + objectSize, in: object, objectPayload)
      return object
    }

    /// The same object for every reference to an instance.
    func object(for instance: AnyObject, _ storage: Int) -> Pointer {
      if let known = objects[ObjectIdentifier(instance)] { return known }
      let plan = planner.plan(storage, Swift.type(of: instance)), object = object(size: plan.size)
      objects[ObjectIdentifier(instance)] = object
      instances[object] = (instance, storage)
      payload(of: object).storeBytes(of: planner.storages[storage].tag, as: Int32.self)
      instanceDepth += 1
      plan.write(Unmanaged.passUnretained(instance).toOpaque(), to: payload(of: object), self)
      instanceDepth -= 1
      return object
    }

    /// Gives the app's instances what the function assigned to their copies.
    func updateInstances() {
      for (object, (instance, storage)) in instances {
        let start = Unmanaged.passUnretained(instance).toOpaque()
        for (field, plan) in planner.changes(storage, Swift.type(of: instance)) {
          func assign<T>(_: T.Type) {
            let value: T = plan.value(from: payload(of: object), self)
            (start + field.offset).assumingMemoryBound(to: T.self).pointee = value
          }
          Swift._openExistential(field.type, do: assign)
        }
      }
    }

    private var message: String {
      String(cString: context.load(fromByteOffset: contextMessage, as: UnsafePointer<CChar>.self))
    }

    /// False if the function throws, and `mayThrow`. Any other trap is fatal.
    func attempt(_ step: Int, _ object: inout Pointer?, mayThrow: Bool = false) -> Bool {
      let status = entry(context, Int64(step), &object)
      if status == 0 { return true }
      if mayThrow && message.hasSuffix(uncaughtError) { return false }
      let detail = string(reference(in: context, contextDetail))
      if status == exitStatus { exit(Int32(detail)!) }
      fail(detail.isEmpty ? message : "\(message): \(detail)")
    }

    @discardableResult
    func run(_ step: Int, _ object: Pointer?) -> Pointer! {
      var object = object
      _ = attempt(step, &object)
      return object
    }

    func reset() {
      run(settleStep, nil)
      arena.top = Arena.Top()
      kept.removeAll(keepingCapacity: true)
      if !instances.isEmpty { (instances, objects) = ([:], [:]) }
    }
  }

  /// Reports `file:line:column: error: reason` as Swift reports its own traps.
  static func fail(_ message: String) -> Never {
    let words = message.split(separator: ":", omittingEmptySubsequences: false)
    guard let marker = words.firstIndex(of: " error"), marker > 2,
      let line = UInt(words[marker - 2])
    else { Swift.fatalError(message) }
    let reason = String(words[(marker + 1)...].joined(separator: ":").dropFirst())
    var file = words[..<(marker - 2)].joined(separator: ":")
    return file.withUTF8 { bytes in
      let parts = (bytes.baseAddress, bytes.count, UInt8(0))
      Swift.fatalError(reason, file: Swift.unsafeBitCast(parts, to: StaticString.self), line: line)
    }
  }

  /// Which instance of a generic function has these arguments.
  static func instance(_ types: [Any.Type], among known: [[Any.Type]], of name: String) -> Int {
    guard let found = known.firstIndex(where: { $0.elementsEqual(types, by: ==) }) else {
      Swift.fatalError("silad compiled the derivative of \(name) for \(known), not for \(types)")
    }
    return found
  }

  static func threwOnlyOnce() -> Never {
    Swift.fatalError("the function threw an error, but not when it was run again to deliver that")
  }

  struct Sweeps {
    let forward: Int, pullback: Int, arguments: Int, results: Int, seeds: Int, gradients: Int
  }

  /// The compiled derivative of one function.
  final class Derivative: @unchecked Sendable {
    private let entry: Entry, planner: Planner, sweeps: [Sweeps]
    private let prints: Bool, mayThrow: Bool, updatesInstances: Bool

    /// Their memory is kept, since touching new pages would cost more than many a sweep.
    private var spare: [Session] = []
    private let lock = Lock()
    private static let mostSpare = 8

    init(
      _ entry: Entry, prints: Bool, mayThrow: Bool, updatesInstances: Bool, sweeps: [Sweeps],
      storages: [Storage]
    ) {
      (self.entry, planner, self.sweeps) = (entry, Planner(storages), sweeps)
      (self.prints, self.mayThrow, self.updatesInstances) = (prints, mayThrow, updatesInstances)
    }

    /// Nil if the function throws.
    func forward<Arguments, Results>(_ instance: Int, _ arguments: Arguments) -> (Results, Tape)? {
      let session = lock.holding { spare.popLast() } ?? Session(entry, planner)
      let sweeps = sweeps[instance]
      session.kept.append(arguments)
      var object: Pointer? = planner.plan(sweeps.arguments, Arguments.self)
        .object(of: arguments, session)
      flush()
      guard session.attempt(sweeps.forward, &object, mayThrow: mayThrow) else {
        recycle(session)
        return nil
      }
      let (saved, results): (Pointer, Results) = planner
        .plan(sweeps.results, (Pointer, Results).self).value(from: payload(of: object!), session)
      if updatesInstances && !session.instances.isEmpty { session.updateInstances() }
      return (results, Tape(self, sweeps, session, results: object!, saved: saved))
    }

    /// Compiled code writes past the buffer of standard output.
    func flush() {
      if prints { fflush(nil) }
    }

    func recycle(_ session: Session) {
      session.reset()
      lock.holding { if spare.count < Self.mostSpare { spare.append(session) } }
    }
  }

  /// What a pullback closure owns.
  final class Tape: @unchecked Sendable {
    private let derivative: Derivative, sweeps: Sweeps, session: Session
    private let results: Pointer, saved: Pointer

    init(
      _ derivative: Derivative, _ sweeps: Sweeps, _ session: Session, results: Pointer,
      saved: Pointer
    ) {
      (self.derivative, self.sweeps, self.session) = (derivative, sweeps, session)
      (self.results, self.saved) = (results, saved)
    }

    deinit {
      session.run(releaseStep, results)
      derivative.recycle(session)
    }

    func pullback<Seeds, Gradients>(_ seeds: Seeds) -> Gradients {
      session.lock.holding {
        let top = session.arena.top, planner = session.planner
        let kept = session.kept.count, instances = session.instances.count
        let given = planner.plan(sweeps.seeds, (Pointer, Seeds).self)
          .object(of: (saved, seeds), session)
        derivative.flush()
        let object = Swift.withExtendedLifetime(seeds) { session.run(sweeps.pullback, given)! }
        let gradients: Gradients = planner.plan(sweeps.gradients, Gradients.self)
          .value(from: payload(of: object), session)
        session.run(releaseStep, object)
        if session.instances.count == instances {
          session.arena.top = top
          session.kept.removeLast(session.kept.count - kept)
        }
        return gradients
      }
    }
  }

  /// swiftc hands the first gradient of a mutating method to its last parameter, and each other to
  /// the one before its own. This finds out whether the swiftc that built the app does.
  struct Probe: Differentiable {
    var x = 0.0
    mutating func add(_ first: Double, _ second: Double) {}

    @derivative(of: add, wrt: (self, first, second))
    mutating func derivative(_ first: Double, _ second: Double)
      -> (value: Void, pullback: (inout TangentVector) -> (Double, Double))
    {
      ((), { _ in (1, 2) })
    }

    static let rotatesGradients =
      _Differentiation.gradient(at: Probe(), 0.0, 0.0) { probe, first, second in
        var probe = probe
        probe.add(first, second)
        return probe.x
      }.1 == 2
  }
}
