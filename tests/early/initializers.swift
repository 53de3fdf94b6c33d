// Each object says when it dies, so the output shows what definite initialization destroyed.
final class Token {
    let id: Int
    init(_ id: Int) { self.id = id }
    deinit { print(id) }
}

struct Failure: Error {}

func check(_ fails: Bool) throws -> Int {
    if fails { throw Failure() }
    return 0
}

func conditional(_ early: Bool, _ leaves: Bool) {
    var pair: (Token, Token)
    if early { pair.0 = Token(1) }
    if leaves { return }
    pair = (Token(2), Token(3))
    _ = pair
}

struct Pair {
    var first: Token
    let second: Token
    init?(_ fails: Bool) {
        first = Token(4)
        if fails { return nil }
        second = Token(5)
    }
}

class Base {
    let token: Token
    let count: Int
    init(_ stage: Int) throws {
        token = Token(6)
        count = try check(stage == 2)
    }
    deinit { print(100) }
}

final class Derived: Base {
    let own: Token
    init(stage: Int) throws {
        own = Token(7)
        _ = try check(stage == 0)
        try super.init(stage + check(stage == 1))
        _ = try check(stage == 3)
    }
}

struct Accessed {
    var token: Token
    var id: Int {
        @storageRestrictions(initializes: token)
        init { token = Token(newValue) }
        get { token.id }
        set { token = Token(newValue + 10) }
    }
    init(twice: Bool) {
        id = 8
        if twice { id = 9 }
    }
}

for index in 0..<4 {
    conditional(index % 2 == 0, index < 2)
    print(-1)
}
for index in 0..<2 {
    _ = Pair(index == 0)
    _ = Accessed(twice: index == 0)
    print(-2)
}
for stage in 0..<5 {
    _ = try? Derived(stage: stage)
    print(-3)
}
