"""CEL as Kubernetes speaks it, over plain JSON values. It needs the `kubernetes` extra, so import it on first use."""

try:
    import cel_expr_python.cel  # noqa: F401
    import re2  # noqa: F401
except ImportError as error:
    raise ImportError("CEL needs the kubernetes extra: pip install '.[kubernetes]'", name=error.name) from None

from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError
from admission._cel._expression import Expression, Scope

__all__ = ["CannotEvaluate", "CompileError", "EvaluationError", "Expression", "Scope"]
