"""What all of the library uses: the scalar types, the storage of arrays, generic operators."""
