"""Guard the tables of SQLAlchemy models with a pipeline. It needs the `sqlalchemy` extra."""

try:
    import sqlalchemy as _  # noqa: F401
except ImportError:
    raise ImportError("this needs SQLAlchemy; install the sqlalchemy extra: pip install '.[sqlalchemy]'") from None

from admission._tables import Row
from admission.sqlalchemy._guard import Guarded, guard
from admission.sqlalchemy._models import kind_of

__all__ = ["Guarded", "Row", "guard", "kind_of"]
