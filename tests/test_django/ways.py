"""Django's ways to make each write of `naive`."""

import json
import tempfile
from pathlib import Path

from asgiref.sync import async_to_sync
from django.core.management import call_command
from django.db.models import F, Max

from admission.django import kind_of
from tests.test_django.dns.models import Alias, Mail, Org, Record, Zone
from tests.test_tables.naive import ZONES, Create, Delete, DeleteZone, Shorten, Update

Zones = kind_of(Zone, namespace="org_id")
Records = kind_of(Record, namespace="zone.org_id", label="name", acyclic=["target_id"])


def create_zones():
    """In empty tables, whose keys start at 1."""
    Org.objects.bulk_create([Org(), Org()])
    Zone.objects.bulk_create(Zone(org_id=org) for org in ZONES.values())


def chosen(write, model=Record):
    return model.objects.filter(id__in=write.ids)


def changed(write):
    records = [*chosen(write)]
    for each in records:
        vars(each).update(write.values)
    return records


def one_by_one(way):
    """It takes a call for each row, so only `deferred` makes it one batch."""
    way.is_many_calls = True
    return way


def load(rows):
    fields = [{name.removesuffix("_id"): each for name, each in row.items()} for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        objects = [{"model": "dns.record", "pk": each.pop("id", None), "fields": each} for each in fields]
        (file := Path(folder, "rows.json")).write_text(json.dumps(objects))
        if rows:
            call_command("loaddata", file, verbosity=0)


def new(write):
    return [Record(**row) for row in write.rows]


def shorter(write):
    return F("ttl") - write.seconds


WAYS = {
    Create: {
        "create": one_by_one(lambda w: [Record.objects.create(**row) for row in w.rows]),
        "proxy": one_by_one(lambda w: [Alias(**row).save() for row in w.rows]),
        "child": one_by_one(lambda w: [Mail.objects.create(**row) for row in w.rows]),
        "get_or_create": one_by_one(lambda w: [Record.objects.get_or_create(id=None, defaults=row) for row in w.rows]),
        "related add": one_by_one(lambda w: [each.zone.records.add(each, bulk=False) for each in new(w)]),
        "bulk_create": lambda w: Record.objects.bulk_create(new(w), batch_size=2),
        "ignore_conflicts": lambda w: Record.objects.bulk_create(new(w), ignore_conflicts=True),
        "abulk_create": lambda w: async_to_sync(Record.objects.abulk_create)(new(w)),
        "loaddata": lambda w: load(w.rows),
    },
    Update: {
        "save": one_by_one(lambda w: [each.save() for each in changed(w)]),
        "update_fields": one_by_one(lambda w: [Record(id=id, **w.values).save(update_fields=w.values) for id in w.ids]),
        "update_or_create": one_by_one(lambda w: [Record.objects.update_or_create(w.values, id=id) for id in w.ids]),
        "update": lambda w: chosen(w).update(**w.values),
        "update with a join": lambda w: chosen(w, Alias).filter(zone__org__id__gt=0).update(**w.values),
        "aupdate": lambda w: async_to_sync(chosen(w).aupdate)(**w.values),
        "bulk_update": lambda w: Record.objects.bulk_update(changed(w), w.values, batch_size=1),
        "loaddata": lambda w: load([row | w.values for row in chosen(w).values()]),
    },
    Shorten: {
        "update": lambda w: chosen(w).update(ttl=shorter(w)),
        "update with an aggregate": lambda w: (
            chosen(w).annotate(n=Max("zone__org_id")).filter(n__gt=0).update(ttl=shorter(w))
        ),
        "save": one_by_one(lambda w: [Record(id=id, ttl=shorter(w)).save(update_fields=["ttl"]) for id in w.ids]),
    },
    Delete: {
        "instance": one_by_one(lambda w: [each.delete() for each in chosen(w)]),
        "queryset": lambda w: chosen(w).delete(),
        "adelete": lambda w: async_to_sync(chosen(w, Alias).adelete)(),
    },
    DeleteZone: {
        "instance": lambda w: Zone(id=w.id).delete(),
        "queryset": lambda w: Zone.objects.filter(id=w.id).delete(),
    },
}
