"""The one way in which anything is written: lock, read, check, write, commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypedDict, cast

from admission._core import Change, Identity, Pipeline, Request, Review, Run
from admission._storage import IndexedReader, ReadSession, Transaction, store_failure
from admission.control_plane._lifecycle import versioned
from api_types import Resource
from fault import Fault

Proposal: TypeAlias = Callable[[IndexedReader], Sequence[Change]]
"""Reads what is stored, and says which changes to make."""


class WriteOptions(TypedDict, total=False):
    """What every write takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None
    on_review: Callable[[Review[Any]], object] | None


def write(
    lock: Callable[[], AbstractContextManager[Any]],
    pipeline: Pipeline,
    propose: Proposal,
    options: WriteOptions,
    on_progress: Callable[[], object] | None = None,
) -> list[Review[Any]]:
    """Make the changes in the transaction that `lock` opens, if all of them are allowed."""
    # A misspelt dry_run must not become a real write.
    if unknown := options.keys() - WriteOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    dry_run, run, results, committed = options.get("dry_run", False), None, None, False
    try:
        with lock() as transaction:
            reads = ReadSession(transaction)
            run = Run(pipeline, reads, requests_for(propose(reads), options.get("identity"), dry_run))
            storing = run.check(on_progress) and not dry_run
            results = [versioned(change) for change in run.changes]
            if storing:
                _store(transaction, run.changes, results)
        committed = storing
    except Fault:
        raise
    except Exception as error:
        raise store_failure(error) from error
    finally:  # the observers also hear of a write whose commit failed
        reviews = run.finish(results, committed) if run and results else []
    return reviews


def requests_for(changes: Iterable[Change], identity: Identity | None, dry_run: bool) -> Iterator[Request[Any]]:
    return (Request(each.operation, each.key[0].gvk, each.new, each.old, identity, dry_run) for each in changes)


def _store(transaction: Transaction, changes: Sequence[Change], results: Sequence[Resource | None]) -> None:
    for change, result in zip(changes, results, strict=True):
        if result is None:
            transaction.delete(cast(Resource, change.old))
        elif result is not change.old:
            transaction.put(result)
