// The JVPs and VJPs that `supplied.py` lists. Each takes the arguments of its original, `self` last.
// One function is both where the linear map is its own transpose.
// An empty tangent stands for an array of zeros.

import Glibc
import _Differentiation

typealias Tangents<T: Differentiable> = [T].TangentVector

func filled<T: AdditiveArithmetic>(_ tangents: [T], _ count: Int) -> [T] {
  tangents.isEmpty ? [T](repeating: .zero, count: count) : tangents
}

func part<T>(_ tangents: [T], from start: Int, count: Int) -> [T] {
  var result = [T]()
  if tangents.isEmpty { return result }
  while result.count < count { result.append(tangents[start + result.count]) }
  return result
}

/// At a tie it is a half.
func share<T: FloatingPoint>(of larger: T, over smaller: T) -> T {
  larger == smaller ? 1 / 2 : larger > smaller ? 1 : 0
}

/// What is not chosen adds nothing, even if it is NaN.
func weighted<T: FloatingPoint>(_ tangent: T, _ weight: T) -> T {
  weight == 0 ? 0 : tangent * weight
}

func sign<T: FloatingPoint>(_ x: T) -> T { x > 0 ? 1 : x < 0 ? -1 : x }

@_silgen_name("silad_jvp_array_get")
func jvpArrayGet<T: Differentiable>(_ index: Int, _ array: [T]) -> (T, (Tangents<T>) -> T.TangentVector) {
  (array[index], { tangents in tangents.base.isEmpty ? .zero : tangents.base[index] })
}

@_silgen_name("silad_vjp_array_get")
func vjpArrayGet<T: Differentiable>(_ index: Int, _ array: [T]) -> (T, (T.TangentVector) -> Tangents<T>) {
  let count = array.count
  return (array[index], { adjoint in
    var adjoints = [T.TangentVector](repeating: .zero, count: count)
    adjoints[index] = adjoint
    return Tangents<T>(adjoints)
  })
}

@_silgen_name("silad_jvp_array_repeating")
func jvpArrayRepeating<T: Differentiable>(_ element: __owned T, _ count: Int, _: [T].Type)
  -> ([T], (T.TangentVector) -> Tangents<T>)
{
  ([T](repeating: element, count: count), { Tangents<T>(.init(repeating: $0, count: count)) })
}

@_silgen_name("silad_vjp_array_repeating")
func vjpArrayRepeating<T: Differentiable>(_ element: __owned T, _ count: Int, _: [T].Type)
  -> ([T], (Tangents<T>) -> T.TangentVector)
{
  return ([T](repeating: element, count: count), { adjoints in
    var sum = T.TangentVector.zero, index = 0
    while index < adjoints.base.count {
      sum += adjoints.base[index]
      index += 1
    }
    return sum
  })
}

@_silgen_name("silad_jvp_array_set")
func jvpArraySet<T: Differentiable>(_ element: __owned T, _ index: Int, _ array: inout [T])
  -> (T.TangentVector, inout Tangents<T>) -> Void
{
  array[index] = element
  let count = array.count
  return { tangent, tangents in
    if tangents.base.isEmpty { tangents.base = filled(tangents.base, count) }
    tangents.base[index] = tangent
  }
}

@_silgen_name("silad_vjp_array_set")
func vjpArraySet<T: Differentiable>(_ element: __owned T, _ index: Int, _ array: inout [T])
  -> (inout Tangents<T>) -> T.TangentVector
{
  array[index] = element
  return { adjoints in
    if adjoints.base.isEmpty { return .zero }
    let adjoint = adjoints.base[index]
    adjoints.base[index] = .zero
    return adjoint
  }
}

@_silgen_name("silad_jvp_array_append")
func jvpArrayAppend<T: Differentiable>(_ element: __owned T, _ array: inout [T])
  -> (T.TangentVector, inout Tangents<T>) -> Void
{
  let count = array.count
  array.append(element)
  return { tangent, tangents in
    if tangents.base.isEmpty { tangents.base = filled(tangents.base, count) }
    tangents.base.append(tangent)
  }
}

@_silgen_name("silad_vjp_array_append")
func vjpArrayAppend<T: Differentiable>(_ element: __owned T, _ array: inout [T])
  -> (inout Tangents<T>) -> T.TangentVector
{
  array.append(element)
  return { adjoints in adjoints.base.isEmpty ? .zero : adjoints.base.removeLast() }
}

@_silgen_name("silad_jvp_array_concatenate")
func jvpArrayConcatenate<T: Differentiable>(_ a: [T], _ b: [T], _: [T].Type)
  -> ([T], (Tangents<T>, Tangents<T>) -> Tangents<T>)
{
  let m = a.count, n = b.count
  return (a + b, { da, db in Tangents<T>(filled(da.base, m) + filled(db.base, n)) })
}

@_silgen_name("silad_vjp_array_concatenate")
func vjpArrayConcatenate<T: Differentiable>(_ a: [T], _ b: [T], _: [T].Type)
  -> ([T], (Tangents<T>) -> (Tangents<T>, Tangents<T>))
{
  let m = a.count, n = b.count
  return (a + b, { v in
    (Tangents<T>(part(v.base, from: 0, count: m)), Tangents<T>(part(v.base, from: m, count: n)))
  })
}

@_silgen_name("silad_jvp_array_extend")
func jvpArrayExtend<T: Differentiable>(_ a: inout [T], _ b: [T], _: [T].Type)
  -> (inout Tangents<T>, Tangents<T>) -> Void
{
  let m = a.count, n = b.count
  a += b
  return { da, db in da.base = filled(da.base, m) + filled(db.base, n) }
}

@_silgen_name("silad_vjp_array_extend")
func vjpArrayExtend<T: Differentiable>(_ a: inout [T], _ b: [T], _: [T].Type)
  -> (inout Tangents<T>) -> Tangents<T>
{
  let m = a.count, n = b.count
  a += b
  return { v in
    let added = part(v.base, from: m, count: n)
    v.base = part(v.base, from: 0, count: m)
    return Tangents<T>(added)
  }
}

@_silgen_name("silad_both_swap")
func bothSwap<T: Differentiable>(_ a: inout T, _ b: inout T)
  -> (inout T.TangentVector, inout T.TangentVector) -> Void
{
  swap(&a, &b)
  return { da, db in swap(&da, &db) }
}

@_silgen_name("silad_both_abs")
func bothAbs<T: FloatingPoint & Differentiable>(_ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (abs(x), { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_jvp_max")
func jvpMax<T: FloatingPoint & Differentiable>(_ x: T, _ y: T)
  -> (T, (T, T) -> T) where T == T.TangentVector
{
  let byY = share(of: y, over: x), byX = 1 - byY
  return (max(x, y), { dx, dy in weighted(dx, byX) + weighted(dy, byY) })
}

@_silgen_name("silad_vjp_max")
func vjpMax<T: FloatingPoint & Differentiable>(_ x: T, _ y: T)
  -> (T, (T) -> (T, T)) where T == T.TangentVector
{
  let byY = share(of: y, over: x), byX = 1 - byY
  return (max(x, y), { v in (weighted(v, byX), weighted(v, byY)) })
}

@_silgen_name("silad_jvp_min")
func jvpMin<T: FloatingPoint & Differentiable>(_ x: T, _ y: T)
  -> (T, (T, T) -> T) where T == T.TangentVector
{
  let byY = share(of: x, over: y), byX = 1 - byY
  return (min(x, y), { dx, dy in weighted(dx, byX) + weighted(dy, byY) })
}

@_silgen_name("silad_vjp_min")
func vjpMin<T: FloatingPoint & Differentiable>(_ x: T, _ y: T)
  -> (T, (T) -> (T, T)) where T == T.TangentVector
{
  let byY = share(of: x, over: y), byX = 1 - byY
  return (min(x, y), { v in (weighted(v, byX), weighted(v, byY)) })
}

@_silgen_name("silad_jvp_max_comparable")
func jvpMaxComparable<T: Comparable & Differentiable>(_ x: T, _ y: T)
  -> (T, (T.TangentVector, T.TangentVector) -> T.TangentVector)
{
  let takesY = y >= x
  return (takesY ? y : x, { dx, dy in takesY ? dy : dx })
}

@_silgen_name("silad_vjp_max_comparable")
func vjpMaxComparable<T: Comparable & Differentiable>(_ x: T, _ y: T)
  -> (T, (T.TangentVector) -> (T.TangentVector, T.TangentVector))
{
  let takesY = y >= x
  return (takesY ? y : x, { v in takesY ? (.zero, v) : (v, .zero) })
}

@_silgen_name("silad_jvp_min_comparable")
func jvpMinComparable<T: Comparable & Differentiable>(_ x: T, _ y: T)
  -> (T, (T.TangentVector, T.TangentVector) -> T.TangentVector)
{
  let takesY = y < x
  return (takesY ? y : x, { dx, dy in takesY ? dy : dx })
}

@_silgen_name("silad_vjp_min_comparable")
func vjpMinComparable<T: Comparable & Differentiable>(_ x: T, _ y: T)
  -> (T, (T.TangentVector) -> (T.TangentVector, T.TangentVector))
{
  let takesY = y < x
  return (takesY ? y : x, { v in takesY ? (.zero, v) : (v, .zero) })
}

@_silgen_name("silad_both_rounded")
func bothRounded<T: FloatingPoint & Differentiable>(_ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (x.rounded(), { _ in 0 })
}

@_silgen_name("silad_both_rounded_by_rule")
func bothRoundedByRule<T: FloatingPoint & Differentiable>(_ rule: FloatingPointRoundingRule, _ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (x.rounded(rule), { _ in 0 })
}

@_silgen_name("silad_jvp_simd_sum")
func jvpSimdSum<T: SIMD & Differentiable>(_ x: T)
  -> (T.Scalar, (T) -> T.Scalar)
where
  T == T.TangentVector, T.Scalar: FloatingPoint & Differentiable,
  T.Scalar == T.Scalar.TangentVector
{
  return (x.sum(), { v in v.sum() })
}

@_silgen_name("silad_vjp_simd_sum")
func vjpSimdSum<T: SIMD & Differentiable>(_ x: T)
  -> (T.Scalar, (T.Scalar) -> T)
where
  T == T.TangentVector, T.Scalar: FloatingPoint & Differentiable,
  T.Scalar == T.Scalar.TangentVector
{
  return (x.sum(), { v in T(repeating: v) })
}

@_silgen_name("silad_both_magnitude_double")
func bothMagnitudeDouble(_ x: Double) -> (Double, (Double) -> Double) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_both_negate_double")
func bothNegateDouble(_ x: inout Double) -> (inout Double) -> Void {
  x.negate()
  return { v in v.negate() }
}

@_silgen_name("silad_jvp_atan2_double")
func jvpAtan2Double(_ y: Double, _ x: Double) -> (Double, (Double, Double) -> Double) {
  let r = hypot(x, y), byY = x / r / r, byX = -y / r / r
  return (atan2(y, x), { dy, dx in dy * byY + dx * byX })
}

@_silgen_name("silad_vjp_atan2_double")
func vjpAtan2Double(_ y: Double, _ x: Double) -> (Double, (Double) -> (Double, Double)) {
  let r = hypot(x, y), byY = x / r / r, byX = -y / r / r
  return (atan2(y, x), { v in (v * byY, v * byX) })
}

@_silgen_name("silad_jvp_hypot_double")
func jvpHypotDouble(_ x: Double, _ y: Double) -> (Double, (Double, Double) -> Double) {
  let r = hypot(x, y), byX = r == 0 ? 0 : x / r, byY = r == 0 ? 0 : y / r
  return (r, { dx, dy in dx * byX + dy * byY })
}

@_silgen_name("silad_vjp_hypot_double")
func vjpHypotDouble(_ x: Double, _ y: Double) -> (Double, (Double) -> (Double, Double)) {
  let r = hypot(x, y), byX = r == 0 ? 0 : x / r, byY = r == 0 ? 0 : y / r
  return (r, { v in (v * byX, v * byY) })
}

@_silgen_name("silad_both_cbrt_double")
func bothCbrtDouble(_ x: Double) -> (Double, (Double) -> Double) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}

@_silgen_name("silad_both_magnitude_float")
func bothMagnitudeFloat(_ x: Float) -> (Float, (Float) -> Float) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_both_negate_float")
func bothNegateFloat(_ x: inout Float) -> (inout Float) -> Void {
  x.negate()
  return { v in v.negate() }
}

@_silgen_name("silad_jvp_atan2_float")
func jvpAtan2Float(_ y: Float, _ x: Float) -> (Float, (Float, Float) -> Float) {
  let r = hypot(x, y), byY = x / r / r, byX = -y / r / r
  return (atan2(y, x), { dy, dx in dy * byY + dx * byX })
}

@_silgen_name("silad_vjp_atan2_float")
func vjpAtan2Float(_ y: Float, _ x: Float) -> (Float, (Float) -> (Float, Float)) {
  let r = hypot(x, y), byY = x / r / r, byX = -y / r / r
  return (atan2(y, x), { v in (v * byY, v * byX) })
}

@_silgen_name("silad_jvp_hypot_float")
func jvpHypotFloat(_ x: Float, _ y: Float) -> (Float, (Float, Float) -> Float) {
  let r = hypot(x, y), byX = r == 0 ? 0 : x / r, byY = r == 0 ? 0 : y / r
  return (r, { dx, dy in dx * byX + dy * byY })
}

@_silgen_name("silad_vjp_hypot_float")
func vjpHypotFloat(_ x: Float, _ y: Float) -> (Float, (Float) -> (Float, Float)) {
  let r = hypot(x, y), byX = r == 0 ? 0 : x / r, byY = r == 0 ? 0 : y / r
  return (r, { v in (v * byX, v * byY) })
}

@_silgen_name("silad_both_cbrt_float")
func bothCbrtFloat(_ x: Float) -> (Float, (Float) -> Float) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}

// The library exports only the VJPs of the next five.

@_silgen_name("silad_jvp_square_root")
func jvpSquareRoot<T: FloatingPoint & Differentiable>(_ x: T) -> (T, (T) -> T)
where T == T.TangentVector {
  let root = x.squareRoot()
  return (root, { dx in dx / (2 * root) })
}

@_silgen_name("silad_jvp_adding_product")
func jvpAddingProduct<T: FloatingPoint & Differentiable>(_ a: T, _ b: T, _ x: T) -> (T, (T, T, T) -> T)
where T == T.TangentVector {
  (x.addingProduct(a, b), { da, db, dx in dx + da * b + a * db })
}

@_silgen_name("silad_jvp_maximum")
func jvpMaximum<T: FloatingPoint & Differentiable>(_ x: T, _ y: T, _: T.Type) -> (T, (T, T) -> T)
where T == T.TangentVector {
  let takesX = y.isNaN ? true : x > y
  return (T.maximum(x, y), { dx, dy in takesX ? dx : dy })
}

@_silgen_name("silad_jvp_minimum")
func jvpMinimum<T: FloatingPoint & Differentiable>(_ x: T, _ y: T, _: T.Type) -> (T, (T, T) -> T)
where T == T.TangentVector {
  let takesX = y.isNaN ? true : x <= y
  return (T.minimum(x, y), { dx, dy in takesX ? dx : dy })
}

// The library's JVPs of the remainders only trap.

@_silgen_name("silad_jvp_fmod")
func jvpFmod<T: FloatingPoint & Differentiable>(_ x: T, _ y: T) -> (T, (T, T) -> T)
where T == T.TangentVector {
  let rest = fmod(x, y), quotient = ((x - rest) / y).rounded()
  return (rest, { dx, dy in dx - dy * quotient })
}

@_silgen_name("silad_jvp_fmod_double")
func jvpFmodDouble(_ x: Double, _ y: Double) -> (Double, (Double, Double) -> Double) {
  jvpFmod(x, y)
}

@_silgen_name("silad_jvp_remainder")
func jvpRemainder<T: FloatingPoint & Differentiable>(_ x: T, _ y: T) -> (T, (T, T) -> T)
where T == T.TangentVector {
  let rest = remainder(x, y), quotient = ((x - rest) / y).rounded()
  return (rest, { dx, dy in dx - dy * quotient })
}

@_silgen_name("silad_jvp_remainder_double")
func jvpRemainderDouble(_ x: Double, _ y: Double) -> (Double, (Double, Double) -> Double) {
  jvpRemainder(x, y)
}

typealias Lane = BinaryFloatingPoint & SIMDScalar & Differentiable

@_silgen_name("silad_jvp_simd_set_2")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD2<T>) -> (T, inout SIMD2<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_3")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD3<T>) -> (T, inout SIMD3<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_4")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD4<T>) -> (T, inout SIMD4<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_8")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD8<T>) -> (T, inout SIMD8<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_16")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD16<T>) -> (T, inout SIMD16<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_32")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD32<T>) -> (T, inout SIMD32<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

@_silgen_name("silad_jvp_simd_set_64")
func jvpSet<T: Lane>(_ x: __owned T, _ i: Int, _ v: inout SIMD64<T>) -> (T, inout SIMD64<T>) -> Void
where T == T.TangentVector {
  v[i] = x
  return { dx, dv in dv[i] = dx }
}

// These initializers are emitted into each client, and so have no exported witness.

@_silgen_name("silad_jvp_simd_repeating_2_Sd")
func jvpRepeating(_ x: Double, _: SIMD2<Double>.Type) -> (SIMD2<Double>, (Double) -> SIMD2<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_2_Sd")
func vjpRepeating(_ x: Double, _: SIMD2<Double>.Type) -> (SIMD2<Double>, (SIMD2<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_2_Sf")
func jvpRepeating(_ x: Float, _: SIMD2<Float>.Type) -> (SIMD2<Float>, (Float) -> SIMD2<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_2_Sf")
func vjpRepeating(_ x: Float, _: SIMD2<Float>.Type) -> (SIMD2<Float>, (SIMD2<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_3_Sd")
func jvpRepeating(_ x: Double, _: SIMD3<Double>.Type) -> (SIMD3<Double>, (Double) -> SIMD3<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_3_Sd")
func vjpRepeating(_ x: Double, _: SIMD3<Double>.Type) -> (SIMD3<Double>, (SIMD3<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_3_Sf")
func jvpRepeating(_ x: Float, _: SIMD3<Float>.Type) -> (SIMD3<Float>, (Float) -> SIMD3<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_3_Sf")
func vjpRepeating(_ x: Float, _: SIMD3<Float>.Type) -> (SIMD3<Float>, (SIMD3<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_4_Sd")
func jvpRepeating(_ x: Double, _: SIMD4<Double>.Type) -> (SIMD4<Double>, (Double) -> SIMD4<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_4_Sd")
func vjpRepeating(_ x: Double, _: SIMD4<Double>.Type) -> (SIMD4<Double>, (SIMD4<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_4_Sf")
func jvpRepeating(_ x: Float, _: SIMD4<Float>.Type) -> (SIMD4<Float>, (Float) -> SIMD4<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_4_Sf")
func vjpRepeating(_ x: Float, _: SIMD4<Float>.Type) -> (SIMD4<Float>, (SIMD4<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_8_Sd")
func jvpRepeating(_ x: Double, _: SIMD8<Double>.Type) -> (SIMD8<Double>, (Double) -> SIMD8<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_8_Sd")
func vjpRepeating(_ x: Double, _: SIMD8<Double>.Type) -> (SIMD8<Double>, (SIMD8<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_8_Sf")
func jvpRepeating(_ x: Float, _: SIMD8<Float>.Type) -> (SIMD8<Float>, (Float) -> SIMD8<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_8_Sf")
func vjpRepeating(_ x: Float, _: SIMD8<Float>.Type) -> (SIMD8<Float>, (SIMD8<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_16_Sd")
func jvpRepeating(_ x: Double, _: SIMD16<Double>.Type) -> (SIMD16<Double>, (Double) -> SIMD16<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_16_Sd")
func vjpRepeating(_ x: Double, _: SIMD16<Double>.Type) -> (SIMD16<Double>, (SIMD16<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_16_Sf")
func jvpRepeating(_ x: Float, _: SIMD16<Float>.Type) -> (SIMD16<Float>, (Float) -> SIMD16<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_16_Sf")
func vjpRepeating(_ x: Float, _: SIMD16<Float>.Type) -> (SIMD16<Float>, (SIMD16<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_32_Sd")
func jvpRepeating(_ x: Double, _: SIMD32<Double>.Type) -> (SIMD32<Double>, (Double) -> SIMD32<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_32_Sd")
func vjpRepeating(_ x: Double, _: SIMD32<Double>.Type) -> (SIMD32<Double>, (SIMD32<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_32_Sf")
func jvpRepeating(_ x: Float, _: SIMD32<Float>.Type) -> (SIMD32<Float>, (Float) -> SIMD32<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_32_Sf")
func vjpRepeating(_ x: Float, _: SIMD32<Float>.Type) -> (SIMD32<Float>, (SIMD32<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_64_Sd")
func jvpRepeating(_ x: Double, _: SIMD64<Double>.Type) -> (SIMD64<Double>, (Double) -> SIMD64<Double>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_64_Sd")
func vjpRepeating(_ x: Double, _: SIMD64<Double>.Type) -> (SIMD64<Double>, (SIMD64<Double>) -> Double)
{ (.init(repeating: x), { $0.sum() }) }

@_silgen_name("silad_jvp_simd_repeating_64_Sf")
func jvpRepeating(_ x: Float, _: SIMD64<Float>.Type) -> (SIMD64<Float>, (Float) -> SIMD64<Float>)
{ (.init(repeating: x), { .init(repeating: $0) }) }
@_silgen_name("silad_vjp_simd_repeating_64_Sf")
func vjpRepeating(_ x: Float, _: SIMD64<Float>.Type) -> (SIMD64<Float>, (SIMD64<Float>) -> Float)
{ (.init(repeating: x), { $0.sum() }) }

// So is `??`.

@_silgen_name("silad_jvp_coalesce")
func jvpCoalesce<T: Differentiable>(_ x: __owned T?, _ other: () throws -> T) throws
  -> (T, (T?.TangentVector) -> T.TangentVector)
{
  guard let x else { return (try other(), { _ in .zero }) }
  return (x, { dx in if let value = dx.value { value } else { .zero } })
}

@_silgen_name("silad_vjp_coalesce")
func vjpCoalesce<T: Differentiable>(_ x: __owned T?, _ other: () throws -> T) throws
  -> (T, (T.TangentVector) -> T?.TangentVector)
{
  guard let x else { return (try other(), { _ in .zero }) }
  return (x, { v in T?.TangentVector(v) })
}

// The library's pullbacks of these two cannot cast a zero.

@_silgen_name("silad_vjp_erase_derivative")
func vjpErase<T: Differentiable>(_ x: __owned T, _: AnyDerivative.Type)
  -> (AnyDerivative, (AnyDerivative) -> T) where T == T.TangentVector
{
  (AnyDerivative(x), { v in v == .zero ? .zero : v.base as! T })
}

@_silgen_name("silad_vjp_erase_differentiable")
func vjpErase<T: Differentiable>(_ x: __owned T, _: AnyDifferentiable.Type)
  -> (AnyDifferentiable, (AnyDerivative) -> T.TangentVector)
{
  (AnyDifferentiable(x), { v in v == .zero ? .zero : v.base as! T.TangentVector })
}

extension Array where Element: Differentiable {
  /// The library's differential skips every step if the array's tangent is zero.
  @_silgen_name("silad_jvp_reduce")
  func jvpReduce<R: Differentiable>(_ first: R, _ step: @differentiable(reverse) (R, Element) -> R)
    -> (R, (R.TangentVector, TangentVector) -> R.TangentVector)
  {
    var result = first
    var steps = [(R.TangentVector, Element.TangentVector) -> R.TangentVector]()
    while steps.count < count {
      let (next, differential) = valueWithDifferential(at: result, self[steps.count], of: step)
      result = next
      steps.append(differential)
    }
    return (result, { [steps] start, elements in
      var tangent = start, index = 0
      let elements = filled(elements.base, steps.count)
      while index < steps.count {
        tangent = steps[index](tangent, elements[index])
        index += 1
      }
      return tangent
    })
  }
}
