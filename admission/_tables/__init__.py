"""What the guards of an application's own tables share. It imports no ORM.

A write is made first and checked afterwards, inside its transaction: only the database knows what an expression, a
default or a cascade leaves. The adapter of an ORM does four things.

1. It describes each model as a `Table`, and `declare` makes a kind of that, whose objects are `Row`s.
2. It subclasses `Database`, with the few statements that read and change rows on one connection.
3. It subclasses `Guard`, to which it gives the pipeline and every `Cascade` of the schema. That has `unchecked`,
   `is_on`, `watches`, and `audit_with` for the adapter's `audit`.
4. Unless `guard.is_on` is false, it keeps one `Journal` for each transaction and one `Batch` for each call of the
   application (or for a whole `deferred` block), and tells the batch of each statement:

       batch = Batch(guard, database, journal)
       patches = batch.before_insert(kind, drafts)  # for each of guard.cascades.created_by(table); apply the patches
       batch.after_insert(kind, keys)
       keys = batch.before_change(table, by, find, columns)  # an UPDATE, or with None a DELETE, of just these keys
       batch.after_change()
       batch.before_row_locks(table, keys)  # a SELECT FOR UPDATE
       mutated = batch.check()  # the values that instances must show
       journal.end(committed=True)  # when the transaction has ended

   Any of these may raise a fault. The adapter must then see to it that nothing of the batch is committed.

Models are spoken of by attribute names. A `table` that is a string is the database's own name for one, and goes with
the database's names for its columns: cascades pass through tables that have no kind, and a model may span several.
"""

from admission._tables._batch import Batch
from admission._tables._drafts import Draft
from admission._tables._guard import Guard
from admission._tables._journal import Journal
from admission._tables._kinds import Row, declare
from admission._tables._locks import lost_lock
from admission._tables._schema import (
    Cascade,
    Database,
    Link,
    Query,
    Table,
    Values,
    cannot_check,
    in_parts,
    most_keys,
    refusal,
)
