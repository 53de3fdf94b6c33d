"""
Lowering of SIL to core IR by one specializing walk from an entry point.

Each part imports only those below it, and all stand on `swift_library` and `swift_base`:

    pipeline.py       the `sil-to-core` pass
    entry.py          the functions that are called from outside; starts and finishes a program
    instructions/     what each SIL instruction does
    walk/             from a call to the body that it runs, and through that body
    differentiation/  Swift's derivatives as requests to the core engine
"""
