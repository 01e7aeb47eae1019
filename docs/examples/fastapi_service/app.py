"""The routes, and every failure as problem details.

DATABASE_URL=postgresql+psycopg://localhost/queues uvicorn --factory docs.examples.fastapi_service.app:create_app
"""

import contextlib
import logging
import os
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Path, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

from api_types import Resource
from fault import BadRequest, Fault, Internal, NotFound, Unavailable

from . import writes
from .kinds import KINDS
from .reader import Reader, resource
from .tables import Base

_log = logging.getLogger(__name__)


async def kind_in_path(plural: str) -> type[Resource]:
    for kind in KINDS:
        if kind.plural == plural:
            return kind
    raise NotFound(f"there are only {' and '.join(kind.plural for kind in KINDS)}")


Kind = Annotated[type[Resource], Depends(kind_in_path)]
Name = Annotated[str, Path(pattern=r"^[a-z0-9-]{1,63}$")]
Spec = Annotated[dict[str, Any], Body()]
OBJECT = "/namespaces/{namespace}/{plural}/{name}"


def create_app() -> FastAPI:
    engine = create_async_engine(
        os.environ["DATABASE_URL"], isolation_level="READ COMMITTED", pool_pre_ping=True, hide_parameters=True
    )
    sessions = async_sessionmaker(engine)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with engine.begin() as connection:
            await connection.run_sync(Base.metadata.create_all)  # stands in for your migrations
        yield
        await engine.dispose()

    app = FastAPI(lifespan=lifespan)
    for failure in (Fault, RequestValidationError, exc.SQLAlchemyError):
        app.add_exception_handler(failure, problem)

    @app.get(OBJECT)
    async def get(kind: Kind, namespace: Name, name: Name) -> dict[str, Any]:
        async with sessions() as session:
            return (await writes.existing(Reader(session), kind, namespace, name)).to_dict(secrets=False)

    # The transaction ends inside the route. A dependency's would commit after the client had been told of success.
    @app.put(OBJECT)
    async def put(kind: Kind, namespace: Name, name: Name, spec: Spec) -> JSONResponse:
        async with sessions.begin() as session:
            obj, created = await writes.put(session, resource(kind, namespace, name, spec))
        return JSONResponse(obj.to_dict(secrets=False), 201 if created else 200)

    @app.delete(OBJECT, status_code=204)
    async def delete(kind: Kind, namespace: Name, name: Name) -> None:
        async with sessions.begin() as session:
            await writes.delete(session, kind, namespace, name)

    return app


async def problem(request: Request, error: Exception) -> JSONResponse:
    fault = _as_fault(error)
    if fault.status >= 500:
        _log.error("a request failed", exc_info=error)
    return JSONResponse(fault.to_problem(), fault.status, media_type="application/problem+json")


def _as_fault(error: Exception) -> Fault:
    match error:
        case Fault():
            return error
        case RequestValidationError():
            return Fault.combine(
                BadRequest(each["msg"], field=".".join(map(str, each["loc"]))) for each in error.errors()
            )
        case exc.OperationalError() | exc.TimeoutError():
            return Unavailable("the database cannot be used just now", code="store-unavailable")
    return Internal("the database failed", code="store-failed")
