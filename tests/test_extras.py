import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("extra", "missing"),
    [("server", "starlette"), ("sqlalchemy", "sqlalchemy"), ("django", "django"), ("tracing", "opentelemetry")],
)
def test_importing_a_package_without_its_extra_names_the_command_that_installs_it(extra, missing):
    program = f"import sys; sys.modules[{missing!r}] = None; import admission.{extra}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert result.stderr.endswith(f"pip install '.[{extra}]'\n")
