"""The oracles are PyTorch's finite differences, and the same function written in PyTorch."""

import ctypes

import pytest

import silad

torch = pytest.importorskip("torch")


def tensor(values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def diagonal(rows, scale):
    return rows.diag() * rows[:, 0] * scale


@pytest.fixture
def arguments():
    return tensor([[1.5, 2.0], [-0.5, 3.0]]), tensor(0.75)


def test_finite_differences(shapes, arguments):
    ours = silad.to_torch(shapes["diagonal"])
    torch.testing.assert_close(ours(*arguments), diagonal(*arguments))
    assert torch.autograd.gradcheck(ours, arguments, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(ours, arguments, check_fwd_over_rev=True)


def squashed(f):
    return lambda *arguments: f(*arguments).sin().sum()


TRANSFORMS = {
    "grad": lambda f: torch.func.grad(squashed(f), (0, 1)),
    "jacrev": lambda f: torch.func.jacrev(f, (0, 1)),
    "jacfwd": lambda f: torch.func.jacfwd(f, (0, 1)),
    "hessian": lambda f: torch.func.hessian(squashed(f)),
    "vmap of grad": lambda f: (
        lambda rows, k: torch.vmap(torch.func.grad(squashed(f)), (None, 0))(
            rows, k * torch.arange(3)
        )
    ),
    "backward of vmap": lambda f: (
        lambda rows, k: torch.autograd.grad(
            torch.vmap(f, (None, 0))(rows, k * torch.arange(3)).square().sum(), (rows, k)
        )
    ),
}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_function_transforms(shapes, arguments, transform):
    ours = silad.to_torch(shapes["diagonal"])
    torch.testing.assert_close(transform(ours)(*arguments), transform(diagonal)(*arguments))


def test_struct_with_constants(shapes):
    weights, bias, gain = tensor([1.0, 1.0], torch.float32), tensor(1.0), tensor(3.0)
    layer = {"weights": weights, "bias": bias, "gain": gain, "repeats": torch.tensor(2)}
    silad.to_torch(shapes["Layer.output"])([5.0, 7.0], layer).backward()
    assert (weights.grad.tolist(), weights.grad.dtype) == ([30, 42], torch.float32)
    assert (bias.grad, gain.grad) == (1, None)


def test_several_results(shapes, functions):
    assert torch.autograd.gradcheck(
        silad.to_torch(shapes["twice"]), (tensor([1.0, 2.0]), tensor([3.0, 4.0]))
    )
    _, count, _ = silad.to_torch(functions["several"])(tensor(2.0), 3.0)
    assert (count.dtype, count.requires_grad) == (torch.int64, False)


def test_complex_numbers_follow_pytorch(cube):
    assert torch.autograd.gradcheck(silad.to_torch(cube), tensor(0.5 - 1.5j, torch.complex128))


def test_the_backward_pass_uses_the_tape(capfd):
    source = """
    func.func private @putchar(i32) -> i32
    func.func @noisy(%x: f64) -> f64 {
      %star = arith.constant 42 : i32
      %written = func.call @putchar(%star) : (i32) -> i32
      %y = arith.mulf %x, %x : f64
      return %y : f64
    }
    """
    x = tensor(3.0)
    silad.to_torch(silad.loads(source, "mlir")["noisy"])(x).backward()
    ctypes.CDLL(None).fflush(None)
    assert (x.grad, capfd.readouterr().out) == (6, "*")
