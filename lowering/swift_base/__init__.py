"""
What the walk over SIL (`sil_to_core`) and the model of the library (`swift_library`) stand on.

Each folder imports only those below it:

    emitters/   what a library function is written against, and the table that finds it
    building/   emitting core IR: control flow, storage, calls, dispatch
    checks/     what can only be decided for the program as a whole
    model/      Swift's types and values, spread over core types
    source/     facts about the SIL module that is being lowered
"""
