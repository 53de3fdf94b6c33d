"""The Swift standard library, as emitters of core IR."""
