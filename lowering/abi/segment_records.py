"""The runtime's records for checkpoints. `ad_dialect/segments.py` says what a segment is."""

from silad.lowering.abi.records import Word


class Ledger:
    """What the segments of one tape share."""

    UNIT = Word("ledger.unit", 0)
    """The least work that fills a segment. Work is the bytes taped, whether dropped or not."""
    COUNTS = Word("ledger.counts", 8)
    """Whether dropping a segment may release objects, which the program can then tell."""
    FIRST_SIZE = Word("ledger.first_size", 16)
    DROPPED = Word("ledger.dropped", 24)
    LAST_COST = Word("ledger.last_cost", 32)
    """That of the segment that was closed last, until another is opened."""
    EXPECTED_WORK = Word("ledger.expected_work", 40)
    """Of the next recursive call."""
    BIRTHS = Word("ledger.births", 48)
    """How many objects have been made in segments."""
    JOURNAL = Word("ledger.journal", 56, True)
    """A tape of pairs: the number of a question, and an answer other than zero."""
    QUESTIONS = Word("ledger.questions", 64)
    CURSOR = Word("ledger.cursor", 72)
    """The position in the journal of the next pair."""
    TAPE_COUNT = Word("ledger.tape_count", 80)
    TAPE = Word("ledger.tape", 88, True)
    """The first of the tapes that grow in step. The others follow."""


class Note:
    """What segments know of an object that one of them has made or saved."""

    DESTRUCTOR = Word("note.destructor", 0, True)
    """The object's own word for that points here."""
    OBJECT = Word("note.object", 8, True)
    USERS = Word("note.users", 16)
    """How many snapshots keep the object's memory."""
    SAVED = Word("note.saved", 24)
    """The epoch of the last segment to save it."""
    COPY = Word("note.copy", 32, True)
    """The last copy of its payload, while a snapshot has that."""
    NUMBER = Word("note.number", 40)
    """How many births came before its own."""
    OLDER = Word("note.older", 48, True)
    NEWER = Word("note.newer", 56, True)
    """Its neighbours in the ring of the living objects that an open segment has made, or null."""
    SIZE = 64


class Copy:
    """The bytes of a payload, which follow this."""

    USERS = Word("copy.users", 0)
    SIZE = 64


class Snapshot:
    """An object at one time. It keeps the object's memory."""

    NEXT = Word("snapshot.next", 0, True)
    OBJECT = Word("snapshot.object", 8, True)
    COPY = Word("snapshot.copy", 16, True)
    """Null if the payload stays as it is, and for a survivor, which is never put back."""
    COUNT = Word("snapshot.count", 24)
    LENGTH = Word("snapshot.length", 32)
    SAVED_BEFORE = Word("snapshot.saved_before", 40)
    NUMBER = Word("snapshot.number", 48)
    """For a survivor, how many births in its segment came before its own."""
    SIZE = 56


class Segment:
    """It starts with a note of no object, which closes the ring of its births."""

    LEDGER = Word("segment.ledger", 64, True)
    PARENT = Word("segment.parent", 72, True)
    EPOCH = Word("segment.epoch", 80)
    """Objects of earlier epochs were there before it."""
    FIRST_BIRTH = Word("segment.first_birth", 88)
    IS_RERUN = Word("segment.is_rerun", 96)
    """Whether it, or one around it, runs for the second time."""
    IS_WHOLE = Word("segment.is_whole", 104)
    """Whether this run opens no segments inside it."""
    FOUND = Word("segment.found", 112, True)
    """Snapshots of the older objects that it uses, as it found them."""
    SURVIVORS = Word("segment.survivors", 120, True)
    """The objects that it made and that outlived it, the oldest first."""
    PRESENT = Word("segment.present", 128, True)
    """During the second run, snapshots of the objects that it has put back."""
    COST = Word("segment.cost", 136)
    """The bytes of its checkpoint."""
    FIRST_SIZE = Word("segment.first_size", 144)
    FIRST_DROPPED = Word("segment.first_dropped", 152)
    IS_SHORT = Word("segment.is_short", 160)
    """Whether all that it tapes may be there at once."""
    FIRST_QUESTION = Word("segment.first_question", 168)
    FIRST_CURSOR = Word("segment.first_cursor", 176)
    LAST_QUESTION = Word("segment.last_question", 184)
    LAST_CURSOR = Word("segment.last_cursor", 192)
    COUNTS = Word("segment.counts", 200)
    """The sum of the counts of all that it found or made, at its end."""
    DIGEST = Word("segment.digest", 208)
    """Of the objects that it found, before its pullback."""
    HELD = Word("segment.held", 216, True)
    """The context's word of that name at its start."""
    HOLD = Word("segment.hold", 224, True)
    """Its tape's hold, if that was the newest at its start. Two of its words then follow."""
    HOLD_EPOCH = Word("segment.hold_epoch", 232)
    HOLD_DEAD = Word("segment.hold_dead", 240, True)
    MARKS = 248
    """A `Mark` for each tape of the ledger."""


class Mark:
    """The lengths of a tape and of its side tapes."""

    LENGTH = Word("mark.length", 0)
    WIDE = Word("mark.wide", 8)
    OWNED = Word("mark.owned", 16)
    SIZE = 24
