"""What must hold for a column of any type, whatever the ORM. It imports none."""

import pytest

from admission import Operation, pipeline_for, rules
from fault import Fault


def exercise(guard, kind, table, name, one, other):
    """`table` can `create` a row from values and give its key, `update` it, and `read` a column. `tag` is spare."""
    seen, path = [], f"spec.{name}"

    @rules.mutator(kind, operations=[Operation.CREATE, Operation.UPDATE])
    def replace(request):
        return request.object.patch({"spec": {name: other}} if request.object.spec.tag == 1 else {})

    watch = rules.validator(kind, name="watch")(lambda request: seen.append(getattr(request.object.spec, name)) or ())
    with guard(pipeline_for([kind], [replace, watch])):
        first = table.create(**{name: one})
        assert seen[-1] == one
        assert table.read(first, name) == one
        table.update(first, tag=1)
        assert table.read(first, name) == other
        table.update(first, tag=0, **{name: one})
        second = table.create(tag=1)
        assert table.read(second, name) == other
    with guard(pipeline_for([kind], [rules.Immutable(kind, path)])):
        table.update(first, tag=2, **{name: one})
        assert _refusal(lambda: table.update(first, **{name: other})) == "immutable"
    with guard(pipeline_for([kind], [rules.Unique(kind, path)])):
        assert _refusal(lambda: table.create(**{name: one})) == "not-unique"
        table.update(second, **{name: None})
        table.update(first, **{name: other})
        table.create(**{name: one})
    with guard(pipeline_for([kind], [rules.Defaults(kind, {"spec": {name: one}})])):
        table.update(last := table.create(), **{name: None})
        assert table.read(last, name) == one


def _refusal(write):
    with pytest.raises(Fault) as refusal:
        write()
    return refusal.value.code
