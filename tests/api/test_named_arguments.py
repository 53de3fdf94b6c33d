import numpy as np
import pytest

import silad

LINE = {"slope": 0.0, "intercept": 0.0}


def test_repr_shows_parameters_and_results(functions, regression):
    assert repr(functions["matvec"]) == (
        "<silad.Function matvec: (m: tensor<2x3xf64>, v: tensor<3xf64>) -> tensor<2xf64>>"
    )
    line = "Line{slope: f64, intercept: f64}"
    assert repr(silad.value_and_grad(regression["loss"])) == (
        "<silad.Function value_and_grad(loss(_:_:_:)): "
        f"(line: {line}, xs: [f64], ys: [f64]) -> (f64, {line})>"
    )


def test_repr_does_not_raise(functions):
    assert "does not compile" in repr(silad.grad(functions["rounded"]))


def test_arguments_by_name(functions):
    power = functions["power"]
    assert power(y=5.0, n=3, x=2.0) == power(2.0, 3, 5.0) != power(5.0, 3, 2.0)
    assert silad.grad(power, ("y", 0))(2.0, y=5.0, n=3) == silad.grad(power, (2, 0))(2.0, 3, 5.0)
    jacobian = silad.jacrev(functions["matvec"], "v")(v=np.ones(3), m=np.arange(6).reshape(2, 3))
    assert jacobian.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_swift_labels_and_self(shapes):
    layer = {"weights": [2.0], "bias": 1.0, "gain": 3.0, "repeats": 1}
    output = shapes["Layer.output"]
    assert output(self=layer, inputs=[5.0]) == output(self=layer, **{"for": [5.0]}) == 31.0


@pytest.mark.parametrize(
    ("arguments", "named", "message"),
    [
        ((LINE, [1.0]), {"zs": [1.0]}, "no parameter named 'zs'; it takes: line, xs, ys"),
        ((LINE, [1.0]), {"xs": [1.0]}, "two values for the parameter 'xs'"),
        ((), {"xs": [1.0]}, "no value for: line, ys"),
    ],
)
def test_wrong_names(regression, arguments, named, message):
    with pytest.raises(TypeError, match=message):
        regression["loss"](*arguments, **named)


def test_wrong_name_in_argnums(regression):
    with pytest.raises(silad.ArgnumsError, match="no parameter named 'w'"):
        silad.grad(regression["loss"], "w")


def test_names_of_mlir_parameters():
    f = silad.loads(
        """
        #name = loc("rate")
        func.func @f(%w_1: f64, %w_2: f64, %arg2: f64 loc(#name)) -> f64 {
          %difference = arith.subf %w_1, %w_2 : f64
          %result = arith.mulf %difference, %arg2 : f64
          return %result : f64
        }""",
        "mlir",
    )["f"]
    assert f(rate=10.0, w_2=1.0, w_1=3.0) == 20
