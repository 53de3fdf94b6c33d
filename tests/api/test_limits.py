"""Under a cap on memory, in a process of its own."""

import resource
import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.mark.skipif(
    sys.platform != "linux" or resource.getrlimit(resource.RLIMIT_STACK)[1] != -1,
    reason="needs Linux's unlimited stack",
)
def test_a_recursion_traps_when_addresses_run_out_before_the_stack():
    program = dedent("""
      import resource, silad
      f = silad.loads(
          "func.func @f(%x: f64) -> f64 { %y = func.call @f(%x) : (f64) -> f64 return %y : f64 }",
          "mlir")["f"]
      try: f(1.0)
      except silad.TrapError: pass
      used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
      resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20), -1))
      resource.setrlimit(resource.RLIMIT_STACK, (-1, -1))
      try: f(1.0)
      except silad.TrapError as error: print(error)
    """)
    assert b"stack overflow" in subprocess.check_output([sys.executable, "-c", program])
