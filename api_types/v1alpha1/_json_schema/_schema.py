"""One schema: whether it is well formed, what is wrong with it even so, and what a value gets wrong."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Iterator

from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from api_types import Json
from api_types._internal import Path, json_size, render
from api_types.v1alpha1._json_schema._budget import Budget, TooCostly
from api_types.v1alpha1._json_schema._dialects import DEFAULT, declared_by
from api_types.v1alpha1._json_schema._evaluation import MAX_MISMATCHES, Evaluation, Place
from api_types.v1alpha1._json_schema._inspection import Inspection, malformed
from api_types.v1alpha1._json_schema._keywords import KEYWORDS
from api_types.v1alpha1._json_schema._messages import as_faults
from api_types.v1alpha1._json_schema._patterns import Patterns
from fault import Fault, Invalid


class _Record:
    is_well_formed = False


@functools.lru_cache(maxsize=1024)
def _record(digest: bytes) -> _Record:
    """What is known of the schema with this digest. The schema itself may be large, and is not kept."""
    return _Record()


def _invalid(message: str, path: Path = ()) -> Invalid:
    return Invalid(message, code="invalid-schema", field=render(path) or None)


class Schema:
    """Raises Invalid if `schema` is not a JSON Schema. A `$ref` resolves inside it only, never over the network."""

    def __init__(self, schema: Json) -> None:
        self._text = json.dumps(schema)
        self._root = json.loads(self._text)  # in this copy no mapping is in two places, so its identity is its place
        self._patterns = Patterns()
        dialect = declared_by(self._root) if isinstance(self._root, dict) and "$schema" in self._root else DEFAULT
        if not dialect:
            raise _invalid("names no known dialect of JSON Schema", ("$schema",))
        self._dialect = dialect
        record = _record(hashlib.sha256(self._text.encode()).digest())
        if not record.is_well_formed:
            with self._budget() as budget:
                if problem := malformed(self._root, dialect, budget, self._patterns):
                    raise _invalid(problem.message, problem.path)
            record.is_well_formed = True

    def mismatches(self, value: Json, root: Path) -> list[Fault]:
        """What `value`, which is at `root`, gets wrong. Raises TooCostly or Unusable."""
        with Budget(json_size(value) + len(self._text)) as budget:
            evaluation = Evaluation(KEYWORDS, budget, self._patterns, tries_every_option='"unevaluated' in self._text)
            return as_faults(evaluation.apply(self._root, self._place, value).mismatches, root)

    def inspect(self, root: Path) -> tuple[list[Invalid], list[str]]:
        """What would make the schema unusable for some value, and the field of each `format`, which is ignored.

        The schema is at `root`.
        """
        with self._budget(root) as budget:
            found = Inspection(self._root, self._place, budget, self._patterns)
        faults = [_invalid(message, (*root, *path)) for path, message in found.problems[:MAX_MISMATCHES]]
        return faults, [render((*root, *path)) for path in found.formats]

    @functools.cached_property
    def _place(self) -> Place:
        resource = self._dialect.specification.create_resource(self._root)
        uri = resource.id() or ""
        registry = REGISTRY.with_resource(uri, resource)
        # This only saves a search for each anchor. It fails on some valid schemas of the old drafts.
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            registry = registry.crawl()
        return Place(self._dialect, registry.resolver(uri))

    @contextlib.contextmanager
    def _budget(self, root: Path = ()) -> Iterator[Budget]:
        """For a check of the schema itself."""
        try:
            with Budget(len(self._text)) as budget:
                yield budget
        except TooCostly as error:
            raise _invalid(f"is too complex to check: {error}", root) from None
