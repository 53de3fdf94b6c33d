// The JVPs and VJPs that `supplied.py` lists. Each takes the arguments of its original, `self` last.
// An empty tangent stands for an array of zeros.

import Glibc
import _Differentiation

typealias Tangents<T: Differentiable> = [T].TangentVector

func filled<T: AdditiveArithmetic>(_ tangents: [T], _ count: Int) -> [T] {
  tangents.isEmpty ? [T](repeating: .zero, count: count) : tangents
}

func part<T>(_ tangents: [T], from start: Int, count: Int) -> [T] {
  var result = [T]()
  while !tangents.isEmpty && result.count < count { result.append(tangents[start + result.count]) }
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

@_silgen_name("silad_jvp_swap")
func jvpSwap<T: Differentiable>(_ a: inout T, _ b: inout T)
  -> (inout T.TangentVector, inout T.TangentVector) -> Void
{
  swap(&a, &b)
  return { da, db in swap(&da, &db) }
}

@_silgen_name("silad_vjp_swap")
func vjpSwap<T: Differentiable>(_ a: inout T, _ b: inout T)
  -> (inout T.TangentVector, inout T.TangentVector) -> Void
{
  swap(&a, &b)
  return { da, db in swap(&da, &db) }
}

@_silgen_name("silad_jvp_abs")
func jvpAbs<T: FloatingPoint & Differentiable>(_ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (abs(x), { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_vjp_abs")
func vjpAbs<T: FloatingPoint & Differentiable>(_ x: T)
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

@_silgen_name("silad_jvp_rounded")
func jvpRounded<T: FloatingPoint & Differentiable>(_ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (x.rounded(), { _ in 0 })
}

@_silgen_name("silad_vjp_rounded")
func vjpRounded<T: FloatingPoint & Differentiable>(_ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (x.rounded(), { _ in 0 })
}

@_silgen_name("silad_jvp_rounded_by_rule")
func jvpRoundedByRule<T: FloatingPoint & Differentiable>(_ rule: FloatingPointRoundingRule, _ x: T)
  -> (T, (T) -> T) where T == T.TangentVector
{
  return (x.rounded(rule), { _ in 0 })
}

@_silgen_name("silad_vjp_rounded_by_rule")
func vjpRoundedByRule<T: FloatingPoint & Differentiable>(_ rule: FloatingPointRoundingRule, _ x: T)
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

@_silgen_name("silad_jvp_magnitude_double")
func jvpMagnitudeDouble(_ x: Double) -> (Double, (Double) -> Double) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_vjp_magnitude_double")
func vjpMagnitudeDouble(_ x: Double) -> (Double, (Double) -> Double) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_jvp_negate_double")
func jvpNegateDouble(_ x: inout Double) -> (inout Double) -> Void {
  x.negate()
  return { v in v.negate() }
}

@_silgen_name("silad_vjp_negate_double")
func vjpNegateDouble(_ x: inout Double) -> (inout Double) -> Void {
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

@_silgen_name("silad_jvp_cbrt_double")
func jvpCbrtDouble(_ x: Double) -> (Double, (Double) -> Double) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}

@_silgen_name("silad_vjp_cbrt_double")
func vjpCbrtDouble(_ x: Double) -> (Double, (Double) -> Double) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}

@_silgen_name("silad_jvp_magnitude_float")
func jvpMagnitudeFloat(_ x: Float) -> (Float, (Float) -> Float) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_vjp_magnitude_float")
func vjpMagnitudeFloat(_ x: Float) -> (Float, (Float) -> Float) {
  return (x.magnitude, { v in weighted(v, sign(x)) })
}

@_silgen_name("silad_jvp_negate_float")
func jvpNegateFloat(_ x: inout Float) -> (inout Float) -> Void {
  x.negate()
  return { v in v.negate() }
}

@_silgen_name("silad_vjp_negate_float")
func vjpNegateFloat(_ x: inout Float) -> (inout Float) -> Void {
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

@_silgen_name("silad_jvp_cbrt_float")
func jvpCbrtFloat(_ x: Float) -> (Float, (Float) -> Float) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}

@_silgen_name("silad_vjp_cbrt_float")
func vjpCbrtFloat(_ x: Float) -> (Float, (Float) -> Float) {
  let root = cbrt(x)
  return (root, { v in v / (3 * root * root) })
}
