"""Guard Django's models with a pipeline. It needs the `django` extra."""

try:
    import django as _  # noqa: F401
except ImportError:
    raise ImportError("this needs Django; install the django extra: pip install '.[django]'") from None

from admission._core import Pipeline
from admission._tables import Row
from admission.django import _hooks
from admission.django._guard import Guarded
from admission.django._models import kind_of
from admission.django._web import Middleware, exception_handler

__all__ = ["Guarded", "Middleware", "Row", "exception_handler", "guard", "kind_of"]


def guard(pipeline: Pipeline, using: str = "default") -> Guarded:
    """Check every write that the ORM makes to the pipeline's kinds in this database. Call it in `AppConfig.ready`."""
    _hooks.install()
    return Guarded(pipeline, using)
