"""What the language's own constructs call: optionals, casts, failures, identity, tangents."""
