import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import faust_sketch
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.texts import Texts

CALLEE = """
from faust_sketch.algorithms.jit import subkernel

@subkernel
def offset() -> int:
    return {}
"""
CALLER = """
from faust_sketch.algorithms.inner.callee import offset
from faust_sketch.algorithms.jit import kernel

@kernel
def shifted(number: int) -> int:
    return number + offset()
"""


def test_an_edit_to_a_callee_is_never_served_from_the_cache(tmp_path):
    package, cache = tmp_path / "faust_sketch", tmp_path / "cache"
    algorithms = package / "algorithms"
    (algorithms / "inner").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(Path(faust_sketch.__file__).parent / "algorithms" / "jit.py", algorithms)
    (algorithms / "caller.py").write_text(CALLER)

    def run(offset):
        (algorithms / "inner" / "callee.py").write_text(CALLEE.format(offset))
        program = "from faust_sketch.algorithms.caller import shifted; print(shifted(10))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-B", "-c", program]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment)
        return int(printed), len(list((cache / "kernels").iterdir()))

    assert run(1) == (11, 1)
    assert run(2) == (12, 2)
    assert run(1) == (11, 2)


def test_a_kernel_refuses_types_that_it_was_not_compiled_for():
    narrow = np.zeros(1, np.int32)
    with pytest.raises(TypeError):
        hash_texts(Texts(np.zeros(1, np.uint8), narrow, narrow))
