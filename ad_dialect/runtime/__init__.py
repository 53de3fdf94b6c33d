"""
The `rt` dialect: counted objects, traps, text, and the operating system.

An object has a header and a payload of a fixed size. An address is a reference and a byte offset
into the payload. A cell is only ever accessed at one type, so accesses of different types never
alias, and none aliases the header.
"""

from xdsl.ir import Dialect

from ad_dialect.references import RefType, ref
from ad_dialect.runtime.objects import (
    AllocOp,
    ClearOp,
    CopyOp,
    GlobalOp,
    IsUniqueOp,
    LengthOp,
    LoadOp,
    NullOp,
    ReleaseOp,
    RetainOp,
    SameOp,
    SetLengthOp,
    SizeOp,
    StoreOp,
)
from ad_dialect.runtime.shadows import (
    ClearShadowsOp,
    DropShadowOp,
    HoldLivingOp,
    HoldOp,
    KeepOp,
    PinOp,
    ShadowOp,
    UnpinOp,
)
from ad_dialect.runtime.system import Service, ServiceAttr, SystemOp
from ad_dialect.runtime.text import FormatAsOp, FormatOp, ParseOp, PrintOp, StringOp
from ad_dialect.runtime.traps import (
    Checked,
    CheckedAttr,
    CheckedOp,
    CheckOp,
    UnreachableOp,
    UnsupportedOp,
)

__all__ = [
    "RT",
    "AllocOp",
    "CheckOp",
    "Checked",
    "CheckedAttr",
    "CheckedOp",
    "ClearOp",
    "ClearShadowsOp",
    "CopyOp",
    "DropShadowOp",
    "FormatAsOp",
    "FormatOp",
    "GlobalOp",
    "HoldLivingOp",
    "HoldOp",
    "IsUniqueOp",
    "KeepOp",
    "LengthOp",
    "LoadOp",
    "NullOp",
    "ParseOp",
    "PinOp",
    "PrintOp",
    "RefType",
    "ReleaseOp",
    "RetainOp",
    "SameOp",
    "Service",
    "SetLengthOp",
    "ShadowOp",
    "SizeOp",
    "StoreOp",
    "StringOp",
    "SystemOp",
    "UnpinOp",
    "UnreachableOp",
    "UnsupportedOp",
    "ref",
]

RT = Dialect(
    "rt",
    [
        AllocOp,
        CheckOp,
        CheckedOp,
        ClearOp,
        ClearShadowsOp,
        CopyOp,
        DropShadowOp,
        FormatAsOp,
        FormatOp,
        GlobalOp,
        HoldLivingOp,
        HoldOp,
        IsUniqueOp,
        KeepOp,
        LengthOp,
        LoadOp,
        NullOp,
        ParseOp,
        PinOp,
        PrintOp,
        ReleaseOp,
        RetainOp,
        SameOp,
        SetLengthOp,
        ShadowOp,
        SizeOp,
        StoreOp,
        StringOp,
        SystemOp,
        UnpinOp,
        UnreachableOp,
        UnsupportedOp,
    ],
    [CheckedAttr, RefType, ServiceAttr],
)
