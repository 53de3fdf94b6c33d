"""The modules, types and protocols that have a fixed short mangling."""

from sil_dialect.mangling.tree import Node, module, nominal

SWIFT = module("Swift")

MODULES = {"s": SWIFT, "So": module("__C"), "SC": module("__C_Synthesized")}

_BY_KIND = {
    "V": """
        A:AutoreleasingUnsafeMutablePointer a:Array b:Bool D:Dictionary d:Double f:Float h:Set
        I:DefaultIndices i:Int J:Character N:ClosedRange n:Range O:ObjectIdentifier
        P:UnsafePointer p:UnsafeMutablePointer R:UnsafeBufferPointer r:UnsafeMutableBufferPointer
        S:String s:Substring u:UInt V:UnsafeRawPointer v:UnsafeMutableRawPointer
        W:UnsafeRawBufferPointer w:UnsafeMutableRawBufferPointer
        cC:CheckedContinuation cc:UnsafeContinuation cE:CancellationError ce:UnownedSerialExecutor
        cG:TaskGroup cg:ThrowingTaskGroup cJ:UnownedJob cP:TaskPriority cS:AsyncStream
        cs:AsyncThrowingStream cT:Task ct:UnsafeCurrentTask""",
    "O": "q:Optional",
    "C": "cM:MainActor",
    "P": """
        B:BinaryFloatingPoint E:Encodable e:Decodable F:FloatingPoint G:RandomNumberGenerator
        H:Hashable j:Numeric K:BidirectionalCollection k:RandomAccessCollection L:Comparable
        l:Collection M:MutableCollection m:RangeReplaceableCollection Q:Equatable T:Sequence
        t:IteratorProtocol U:UnsignedInteger X:RangeExpression x:Strideable Y:RawRepresentable
        y:StringProtocol Z:SignedInteger z:BinaryInteger
        cA:Actor cF:Executor cf:SerialExecutor ch:TaskExecutor cI:AsyncIteratorProtocol
        ci:AsyncSequence""",
}

STANDARD_TYPES: dict[str, Node] = {
    code: nominal(SWIFT, name, kind)
    for kind, entries in _BY_KIND.items()
    for code, name in (entry.split(":") for entry in entries.split())
}
"""By what follows `S` and the repeat count."""

OPTIONAL = STANDARD_TYPES["q"]
