"""CEL as Kubernetes speaks it, over plain JSON values. It needs the `kubernetes` extra, so import it on first use.

cel-expr-python parses, type-checks and evaluates. Between the last two, `_lowering` rewrites the expression so that it
calls Kubernetes' libraries, behaves as it does in Go, and runs within the limits of `_meter`.
"""

try:
    import cel_expr_python.cel
    import re2
except ImportError as error:
    raise ImportError("CEL needs the kubernetes extra: pip install '.[kubernetes]'", name=error.name) from None

from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError
from admission._cel._expression import Expression, Scope
from admission._cel._formats import complaints
from admission._cel._quantities import amount_of_quantity
from admission._cel._schemas import KEYWORD
from admission._cel._strings import regex
from admission._cel._values import Failure
