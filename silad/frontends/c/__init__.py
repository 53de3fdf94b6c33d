"""
The C targets of a package. Their functions are translated to Swift, which swiftc then compiles like
any other module. So they share its model of pointers, and are differentiated as Swift is.
"""
