"""The service's own tables: one for each kind, with a column for each field of its spec, and the outbox."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Index
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from api_types import Resource

from .kinds import Broker, Queue


class Base(DeclarativeBase):
    pass


class ResourceRow(Base):
    __abstract__ = True

    namespace: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)


class BrokerRow(ResourceRow):
    __tablename__ = "brokers"

    region: Mapped[str]


class QueueRow(ResourceRow):
    __tablename__ = "queues"
    __table_args__ = (
        Index("queues_by_broker", "namespace", "broker"),
        Index("queues_by_dead_letter", "namespace", "dead_letter"),
    )

    broker: Mapped[str]
    dead_letter: Mapped[str | None]
    max_length: Mapped[int]


class Event(Base):
    """A change that is still to be published. It commits or rolls back with the change itself."""

    __tablename__ = "outbox"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    operation: Mapped[str]
    document: Mapped[dict[str, Any]] = mapped_column(JSON)


ROWS: dict[type[Resource], type[ResourceRow]] = {Broker: BrokerRow, Queue: QueueRow}
