"""The write path: lock, read the old object, admit, write. The transaction and its commit are the caller's."""

import attrs
from sqlalchemy import sql
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from admission import Request
from admission.stores import lock_postgres_async
from api_types import Resource
from fault import NotFound

from .kinds import pipeline
from .reader import Reader
from .tables import ROWS, Event


async def put(session: AsyncSession, obj: Resource) -> tuple[Resource, bool]:
    """Create or replace `obj`. Returns it as admitted, and whether it is new."""
    kind, namespace, name = type(obj), obj.metadata.namespace, obj.metadata.name
    reader = await _lock(session, namespace)
    old = await reader.get(kind, namespace, name)
    request = Request.update(obj, old, store=reader) if old else Request.create(obj, store=reader)
    admitted = await pipeline.admit_async(request)

    # Every column, by statement: a row object from before the lock would skip those that it believes unchanged.
    key, columns = {"namespace": namespace, "name": name}, attrs.asdict(admitted.spec)
    upsert = insert(ROWS[kind]).values(key | columns).on_conflict_do_update(index_elements=[*key], set_=columns)
    await session.flush()  # a pending change to this row goes first, so that what was admitted has the last word
    await session.execute(upsert)
    if admitted != old:
        session.add(Event(operation=request.operation, document=admitted.to_dict(secrets=False)))
    return admitted, old is None


async def delete(session: AsyncSession, kind: type[Resource], namespace: str, name: str) -> None:
    reader = await _lock(session, namespace)
    old = await existing(reader, kind, namespace, name)
    request = Request.delete(old, store=reader)
    await pipeline.admit_async(request)

    await session.execute(sql.delete(ROWS[kind]).filter_by(namespace=namespace, name=name))
    session.add(Event(operation=request.operation, document=old.to_dict(secrets=False)))


async def existing(reader: Reader, kind: type[Resource], namespace: str, name: str) -> Resource:
    if (obj := await reader.get(kind, namespace, name)) is None:
        raise NotFound(f"{kind.kind} {namespace}/{name} does not exist")
    return obj


async def _lock(session: AsyncSession, namespace: str | None) -> Reader:
    connection = await session.connection()  # `session.scalar` would flush pending changes ahead of the lock
    await lock_postgres_async(lambda statement: connection.scalar(sql.text(statement)), [namespace])
    return Reader(session)
