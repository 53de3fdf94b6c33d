"""SIL that leaves to Swift what Swift can synthesize still runs, and has the right derivatives."""

from pathlib import Path

import pytest

import silad
from sil_dialect.text.reader import read_sil

HEAD = """
import Builtin
import Swift
import _Differentiation

struct Point : Differentiable, AdditiveArithmetic { var x, y: Double }
struct Model : Differentiable { var origin: Point; var count: Int; var scale: Double }

sil @$sSd1moiyS2d_SdtFZ : $@convention(method) (Double, Double, @thin Double.Type) -> Double
"""

PRODUCT = """
sil [ossa] @first : $(Model) -> Double {
entry(%model : $Model):
  %origin = struct_extract %model : $Model, #Model.origin
  %x = struct_extract %origin : $Point, #Point.x
  return %x : $Double
}

sil [ossa] @f : $(Model) -> Double {
entry(%model : $Model):
  %first = function_ref @first : $@convention(thin) (Model) -> Double
  %x = apply %first(%model) : $@convention(thin) (Model) -> Double
  %scale = struct_extract %model : $Model, #Model.scale
  %type = metatype $@thin Double.Type
  %times = function_ref @$sSd1moiyS2d_SdtFZ
    : $@convention(method) (Double, Double, @thin Double.Type) -> Double
  %product = apply %times(%x, %scale, %type)
    : $@convention(method) (Double, Double, @thin Double.Type) -> Double
  return %product : $Double
}
"""

MISTYPED = """
sil @wrong : $(Double) -> (Double, @owned @callee_guaranteed (Double) -> (Double, Double))

sil [ossa] @f : $(Double) -> Double {
entry(%x : $Double):
  %f = function_ref @f : $@convention(thin) (Double) -> Double
  %vjp = function_ref @wrong : $@convention(thin) (Double)
    -> (Double, @owned @callee_guaranteed (Double) -> (Double, Double))
  %bundle = differentiable_function [parameters 0] [results 0] %f with_derivative {
    undef : $@convention(thin) (Double) -> (Double, @owned @callee_guaranteed (Double) -> Double),
    %vjp
  }
  return %x : $Double
}
"""

OVERRIDE = """
class First { func pick(_ x: Double, _ y: Double) -> Double }
class Second : First { override func pick(_ x: Double, _ y: Double) -> Double }

sil @first : $@convention(method) (Double, Double, @guaranteed First) -> Double {
entry(%x : $Double, %y : $Double, %self : $First):
  return %x : $Double
}

sil @second : $@convention(method) (Double, Double, @guaranteed Second) -> Double {
entry(%x : $Double, %y : $Double, %self : $Second):
  return %y : $Double
}

sil @f : $(Double, Double) -> Double {
entry(%x : $Double, %y : $Double):
  %second = alloc_ref [stack] $Second
  %object = upcast %second : $Second to $First
  %pick = class_method %object : $First, #First.pick : (First) -> (Double, Double) -> Double,
    $@convention(method) (Double, Double, @guaranteed First) -> Double
  %result = apply %pick(%x, %y, %object)
    : $@convention(method) (Double, Double, @guaranteed First) -> Double
  dealloc_stack_ref %second : $Second
  return %result : $Double
}

sil @free_first : $@convention(method) (@owned First) -> ()
sil @free_second : $@convention(method) (@owned Second) -> ()

sil_vtable First { #First.pick: @first  #First.deinit!deallocator: @free_first }
sil_vtable Second { #First.pick: @second [override]  #Second.deinit!deallocator: @free_second }
"""

DEALLOCATOR = """
class Guard {}
sil_global @last : $Double

sil @leave : $@convention(method) (@owned Guard) -> () {
entry(%self : $Guard):
  %bits = float_literal $Builtin.FPIEEE64, 0x4000000000000000
  %two = struct $Double (%bits : $Builtin.FPIEEE64)
  %last = global_addr @last : $*Double
  store %two to %last : $*Double
  dealloc_ref %self : $Guard
  %nothing = tuple ()
  return %nothing : $()
}

sil @f : $(Double) -> Double {
entry(%x : $Double):
  alloc_global @last
  %last = global_addr @last : $*Double
  store %x to %last : $*Double
  %guard = alloc_ref $Guard
  strong_release %guard : $Guard
  %y = load %last : $*Double
  return %y : $Double
}

sil_vtable Guard { #Guard.deinit!deallocator: @leave }
"""


def written(folder: Path, functions: str) -> Path:
    (path := folder / "model.sil").write_text(HEAD + functions)
    return path


@pytest.mark.parametrize("order", ["early", "late"])
def test_the_gradient_is_a_synthesized_tangent_vector(tmp_path: Path, order: str):
    f = silad.load(written(tmp_path, PRODUCT), order=order)["f"]
    model = {"origin": {"x": 3.0, "y": 4.0}, "count": 7, "scale": 5.0}
    assert silad.value_and_grad(f)(model) == (15.0, {"origin": {"x": 5.0, "y": 0.0}, "scale": 3.0})


def test_a_bundle_with_an_undefined_derivative_is_checked_before_it_runs(tmp_path: Path):
    path = written(tmp_path, MISTYPED)
    read_sil(path.read_text(), lazy=False).verify()
    with pytest.raises(silad.SiladError, match="the VJP has type"):
        silad.load(path)["f"](1.0)


def test_an_override_is_found_where_a_vtable_leaves_out_its_type(tmp_path: Path):
    f = silad.load(written(tmp_path, OVERRIDE))["f"]
    assert f(2.0, 3.0) == 3.0


@pytest.mark.parametrize("stage", ["raw", "canonical"])
def test_a_deallocator_runs_whatever_its_name(tmp_path: Path, stage: str):
    f = silad.load(written(tmp_path, f"sil_stage {stage}\n{DEALLOCATOR}"))["f"]
    assert f(5.0) == 2.0
