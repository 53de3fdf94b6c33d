"""
The Swift standard library, as emitters of core IR that are written against `swift_base.emitters`.

Each folder imports only those below it:

    language/     optionals, casts, failures, identity, tangents
    hashed/       `Dictionary`, `Set`
    text/         `String`, descriptions, `print`
    collections/  arrays, ranges, views, and their algorithms
    numeric/      integers, floating-point numbers, libm, SIMD
    basics/       the scalar types, the storage of arrays, generic operators
"""
