"""A long Swift program, to time compilation: reaches of a river, no two of them alike."""

import random

HEAD = """import Foundation
struct River { var depths: [Double]; var spilled: Double }
"""

REACH = """
struct Reach{number} {{
  let roughness: Double
  func outflow(_ depth: Double) -> Double {{
    guard depth > {sill} else {{ return roughness * depth }}
    return {formula}
  }}
  func pass(_ river: inout River) {{
    let flows = river.depths.map(outflow)
    for i in 1..<flows.count {{
      river.depths[i] += 0.01 * (flows[i - 1] - flows[i])
    }}
    river.spilled += {summary}
  }}
}}
"""
TERMS = ["depth", "roughness", "tanh(depth)", "exp(-depth * depth)", "sin(depth)"]
SUMMARIES = [
    "flows.reduce(0, +)",
    "zip(flows, river.depths).map(*).reduce(0, +)",
    "flows.map { $0 * $0 }.reduce(0, +)",
    "flows.last! * roughness",
]


def large_model(reaches: int) -> str:
    source, parts = random.Random(0), [HEAD]
    for number in range(reaches):
        formula = "{} * {} + {}".format(*source.choices(TERMS, k=3))
        sill, summary = round(source.uniform(-0.3, 0.3), 3), source.choice(SUMMARIES)
        parts.append(REACH.format(number=number, sill=sill, formula=formula, summary=summary))
    calls = (
        f"    Reach{k}(roughness: {0.1 + k / 1000:.3f}).pass(&river)\n" for k in range(reaches)
    )
    return f"""{"".join(parts)}
public func kernel(_ depths: [Double], _ days: Int) -> Double {{
  var river = River(depths: depths, spilled: 0)
  for _ in 0..<days {{
{"".join(calls)}  }}
  return river.spilled
}}
"""
