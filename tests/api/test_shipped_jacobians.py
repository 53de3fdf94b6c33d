import json
import shutil
import subprocess

import pytest

from silad.cli import main

DRIVER = r"""
#include <stdio.h>
#include "products.h"
#include "matvec.h"
#include "power.h"

int main(void) {
    const double x[] = {2, 3}, m[] = {1, 2, 3, 4, 5, 6}, v[] = {0, 0, 0};
    double by_x[4], by_k[2], by_v[6], xx, xy, yy;
    int ok = products_jacobian(x, 2, 0.5, by_x, 2, 2, by_k, 2) == SILAD_OK;
    ok &= products_jacobian(x, 2, 0.5, by_x, 2, 1, by_k, 2) == SILAD_WRONG_SHAPE;
    ok &= matvec_jacobian(m, v, by_v) == SILAD_OK;
    ok &= power_hessian(2, 3, 5, &xx, &xy, NULL, &yy) == SILAD_OK;
    printf("%d, %g %g %g %g, %g %g", ok, by_x[0], by_x[1], by_x[2], by_x[3], by_k[0], by_k[1]);
    printf(", %g %g, %g %g %g", by_v[1], by_v[3], xx, xy, yy);
    return 0;
}
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_from_c(functions_path, tmp_path):
    for name, words in {
        "products": ["--jacobian"],
        "matvec": ["--wrt", "v", "--mode", "fwd", "--jacobian"],
        "power": ["--hessian"],
    }.items():
        output = str(tmp_path / f"{name}.o")
        assert main(["compile", str(functions_path), *words, name, "-o", output]) == 0
    assert "double *hessian_x_y" in (tmp_path / "power.h").read_text()
    (tmp_path / "driver.c").write_text(DRIVER)
    command = ["cc", "-Wall", "-Werror", "driver.c", "products.o", "matvec.o", "power.o", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output(tmp_path / "a.out", text=True)
    assert printed == "1, 0.5 0 1.5 1, 2 6, 2 4, 60 12 0"


def test_printed(functions_path, capsys):
    def printed(*words):
        status = main(["grad", str(functions_path), *words])
        return status, "".join(capsys.readouterr())

    lines = "[0] d/dx = 3.0\n[0] d/dy = 0.0\n[1] d/dx = 1.0\n[1] d/dy = 0.0\n"
    assert printed("several", "0", "3", "--jacobian") == (0, lines)
    _, text = printed("power", "2", "3", "5", "--hessian", "--json")
    assert json.loads(text) == {"wrt": [0, 2], "hessian": [[60, 12], [12, 0]]}
    status, text = printed("power", "2", "3", "5", "--mode", "fwd")
    assert (status, "only with --jacobian" in text) == (1, True)
