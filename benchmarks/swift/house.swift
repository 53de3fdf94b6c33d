// A day in a house with a boiler, a radiator and a room: many small structs, and no arrays.
import _Differentiation

struct Water: Differentiable {
  var degrees: Double
  var litres: Double
  @differentiable(reverse)
  func mixed(with other: Water, flow: Double) -> Water {
    Water(degrees: degrees + flow / litres * (other.degrees - degrees), litres: litres)
  }
  @differentiable(reverse)
  func given(_ joules: Double) -> Water {
    Water(degrees: degrees + joules / (4186 * litres), litres: litres)
  }
}

struct Circuit: Differentiable {
  var boiler: Water
  var radiator: Water
  @differentiable(reverse)
  func pumped(_ flow: Double) -> Circuit {
    Circuit(
      boiler: boiler.mixed(with: radiator, flow: flow),
      radiator: radiator.mixed(with: boiler, flow: flow))
  }
}

@_silgen_name("kernel")
@differentiable(reverse, wrt: (watts, flow, leak))
public func kernel(_ watts: Double, _ flow: Double, _ leak: Double, _ steps: Int) -> Double {
  var circuit = Circuit(boiler: Water(degrees: 50, litres: 200), radiator: Water(degrees: 30, litres: 90))
  var room = Water(degrees: 15, litres: 400)
  for _ in 0..<steps {
    circuit = circuit.pumped(flow)
    let warmth = 900 * 60 * (circuit.radiator.degrees - room.degrees)
    circuit.boiler = circuit.boiler.given(900 * watts)
    circuit.radiator = circuit.radiator.given(-warmth)
    room = room.given(warmth - 900 * leak * (room.degrees - 4))
  }
  return (room.degrees - 20) * (room.degrees - 20)
}
