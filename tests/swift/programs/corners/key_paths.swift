import _Differentiation

struct Room { var heat: Double; var size: (width: Double, depth: Double); var extra: Double? }
struct House {
  var rooms: [Room], named: [String: Double] = [:], porch: Room? = nil
  subscript(i: Int, scaled k: Double) -> Double {
    get { rooms[i].heat * k }
    set { rooms[i].heat = newValue / k }
  }
}
func house(_ x: Double, _ y: Double) -> House {
  House(rooms: [Room(heat: x, size: (y, 2), extra: y), Room(heat: y, size: (x, 3))])
}

public func subscriptsAndOptionals(_ x: Double, _ y: Double) -> Double {
  var h = house(x, y)
  for i in h.rooms.indices { h[keyPath: \House.rooms[i].size.width] *= h[keyPath: \.rooms[1 - i].heat] }
  h[keyPath: \.[0, scaled: y]] += x
  h[keyPath: \.rooms[0].extra!] *= x
  let paths: [KeyPath<House, Double?>] = [\.porch?.heat, \.rooms.first?.extra, \.rooms.last?.size.0]
  return paths.reduce(h.rooms[0].heat) { $0 * (h[keyPath: $1] ?? 2) }
}

public func appended(_ x: Double, _ y: Double) -> Double {
  var h = house(x, y)
  let room: WritableKeyPath<House, Room> = x > y ? \.rooms[1] : \.rooms[0]
  let parts: [WritableKeyPath<Room, Double>] = [\.heat, \.size.depth]
  for part in parts { h[keyPath: room.appending(path: part)] *= x }
  let whole = (\House.self).appending(path: \.rooms).appending(path: \.count)
  return h[keyPath: room].heat * h.rooms[1].size.depth * Double(h[keyPath: whole])
}

public func dictionariesAndFunctions(_ x: Double, _ y: Double) -> Double {
  var h = house(x, y)
  let key = "hall" + String(h.rooms.count)
  h[keyPath: \.named[key]] = x * y
  h[keyPath: \.named[key]!] *= y
  let rows = [[x, y], [y * y, x]]
  return rows.map(\.[0]).reduce(1, *) + h.rooms.compactMap(\.extra)[0] * h.named["hall2"]!
}

final class Valve { var flows = [1.0, 2.0]; var next: Valve? }
struct Panel {
  var writes = 0.0
  var valve = Valve() { didSet { writes += 1 } }
}

public func throughClasses(_ x: Double, _ y: Double) -> Double {
  var panel = Panel()
  panel[keyPath: \.valve.flows[1]] *= x
  let fixed = panel
  fixed.valve.next = Valve()
  fixed[keyPath: (\Panel.valve).appending(path: \.next!.flows[0])] = y
  return panel.valve.flows[1] * panel[keyPath: \.valve.next?.flows[0]]! + panel.writes
}

@dynamicMemberLookup struct Lens<Base> {
  var base: Base
  subscript<T>(dynamicMember path: WritableKeyPath<Base, T>) -> T {
    get { base[keyPath: path] }
    set { base[keyPath: path] = newValue }
  }
}
func element<C: MutableCollection>(_ i: C.Index, of: C) -> WritableKeyPath<C, C.Element>
where C.Index: Hashable { \C.[i] }

public func dynamicMembersAndGenerics(_ x: Double, _ y: Double) -> Double {
  var lens = Lens(base: [x, y]), outer = Lens(base: house(x, y))
  lens[1] *= x
  lens.base[keyPath: element(0, of: lens.base)] *= y
  outer.rooms[0].heat *= y
  return lens[0] * lens[1] + outer[0, scaled: x]
}

public func erased(_ x: Double, _ y: Double) -> Double {
  var room = house(x, y).rooms[0], sum = 0.0
  let paths: [PartialKeyPath<Room>] = [\.heat, \.size, \.size.width, \.heat.magnitude]
  for path in paths {
    if let writable = path as? WritableKeyPath<Room, Double> { room[keyPath: writable] *= x }
    sum += room[keyPath: path] as? Double ?? 10
    if path == \Room.heat { sum *= y }
  }
  let any: AnyKeyPath = paths[2]
  return sum * (room[keyPath: any] as! Double) + (x[keyPath: any] == nil ? 1 : 0)
}

public func comparedAndHashed(_ x: Double, _ y: Double) -> Double {
  var h = house(x, y), rates: [WritableKeyPath<House, Double>: Double] = [:]
  for i in [0, 1, 1] { rates[\.rooms[i].heat, default: 1] *= y }
  rates[(\House.rooms[0]).appending(path: \.heat)]! += x
  for (path, rate) in rates { h[keyPath: path] *= rate }
  return h.rooms[0].heat * h.rooms[1].heat
}
