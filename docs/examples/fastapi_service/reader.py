"""What the rules see of the tables."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic.alias_generators import to_camel, to_snake
from sqlalchemy import Select, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from api_types import Resource

from .tables import ROWS

R = TypeVar("R", bound=Resource)


def resource(kind: type[R], namespace: str, name: str, spec: object, *, stored: bool = False) -> R:
    metadata = {"namespace": namespace, "name": name}
    document = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": spec}
    return kind.from_dict(document, stored=stored)


class Reader:
    """Reads in the session's transaction, but on its connection, which has no identity map and no autoflush.

    Through the session itself, a row that was loaded before the lock would keep its old values, and a pending change
    would be flushed and taken for stored. `list` alone would do; the other three methods let the indexes work.
    """

    def __init__(self, session: AsyncSession) -> None:
        self._session = session

    async def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return await self._fetch(kind, _rows(kind, namespace))

    async def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        return next(iter(await self._fetch(kind, _rows(kind, namespace).filter_by(name=name))), None)

    async def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Sequence[R]:
        column = to_snake(path.removeprefix("spec."))
        return await self._fetch(kind, _rows(kind, namespace).filter_by(**{column: value}))

    async def count(self, kind: type[R], namespace: str | None) -> int:
        connection = await self._session.connection()
        result = await connection.execute(select(func.count()).select_from(_rows(kind, namespace).subquery()))
        return result.scalar_one()

    async def _fetch(self, kind: type[R], statement: Select[Any]) -> Sequence[R]:
        connection = await self._session.connection()
        objects = []
        for row in (await connection.execute(statement)).mappings():
            spec = {to_camel(column): value for column, value in row.items()}
            objects.append(resource(kind, spec.pop("namespace"), spec.pop("name"), spec, stored=True))
        return objects


def _rows(kind: type[Resource], namespace: str | None) -> Select[Any]:
    everything = select(ROWS[kind])
    return everything if namespace is None else everything.filter_by(namespace=namespace)
