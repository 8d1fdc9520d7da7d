import os
import subprocess
import sys

import pytest

VARIABLE = "OPENBLAS_NUM_THREADS"


def evaluate_after_tuning(expression, **variables):
    code = f"import os, pagegate.system.runtime as runtime; runtime.tune_runtime(); import numpy; print({expression})"
    environment = {name: value for name, value in os.environ.items() if name != VARIABLE} | variables
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_numpy_starts_no_thread_pool():
    assert evaluate_after_tuning("len(os.listdir('/proc/self/task'))") == "1"


def test_thread_limit_is_absent_from_the_environment_passed_to_browsers():
    assert evaluate_after_tuning(f"os.environ.get('{VARIABLE}')") == "None"


def test_thread_limit_set_by_the_user_is_preserved():
    assert evaluate_after_tuning(f"os.environ.get('{VARIABLE}')", **{VARIABLE: "2"}) == "2"
