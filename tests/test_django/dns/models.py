"""The tables of `naive`, and some that are harder to guard."""

import dataclasses
import uuid

from django.db import models


class Org(models.Model):
    pass


class Zone(models.Model):
    org = models.ForeignKey(Org, models.CASCADE)


class Label(models.Model):
    org = models.ForeignKey(Org, models.CASCADE)


class Record(models.Model):
    tag = models.IntegerField(default=0)
    zone = models.ForeignKey(Zone, models.CASCADE, related_name="records")
    name = models.CharField(max_length=63)
    ttl = models.IntegerField(blank=True)
    pinned = models.BooleanField(db_default=False, default=False)
    target = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="aliases")
    labels = models.ManyToManyField(Label, blank=True)


class Alias(Record):
    class Meta:
        proxy = True


class Mail(Record):
    priority = models.IntegerField(default=10)


class Relay(Mail):
    """Its key is not its parent's."""

    code = models.CharField(max_length=9, primary_key=True)
    mail = models.OneToOneField(Mail, models.CASCADE, parent_link=True)


class Key(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    zone = models.ForeignKey(Zone, getattr(models, "DB_CASCADE", models.CASCADE))
    price = models.DecimalField(max_digits=5, decimal_places=2)
    lifetime = models.DurationField()
    data = models.BinaryField()
    options = models.JSONField()
    file = models.FileField(blank=True)
    made = models.DateTimeField(auto_now_add=True)
    size = models.IntegerField(db_default=7)
    bits = models.GeneratedField(expression=models.F("size") * 8, output_field=models.IntegerField(), db_persist=True)


@dataclasses.dataclass(frozen=True)
class Code:
    text: str


class CodeField(models.Field):
    def db_type(self, connection):
        return "text"

    def to_python(self, value):
        return Code(value) if isinstance(value, str) else value

    def from_db_value(self, value, expression, connection):
        return self.to_python(value)

    def get_prep_value(self, value):
        return value and self.to_python(value).text


class WrappedField(models.TextField):
    """The database converts it both ways, as it does a geometry or an encrypted field."""

    def get_placeholder(self, value, compiler, connection):
        return "'~' || %s"

    def select_format(self, compiler, sql, params):
        return f"SUBSTR({sql}, %s)", (*params, 2)

    def from_db_value(self, value, expression, connection):
        return value


class Sample(models.Model):
    code = CodeField(null=True)
    wrapped = WrappedField(null=True)
    file = models.FileField(null=True)
    json = models.JSONField(null=True)
    data = models.BinaryField(null=True)
    price = models.DecimalField(max_digits=5, decimal_places=2, null=True)
    uuid = models.UUIDField(null=True)
    moment = models.DateTimeField(null=True)
    lifetime = models.DurationField(null=True)
    address = models.GenericIPAddressField(null=True)
    tag = models.IntegerField(default=0)


class Contact(models.Model):
    """Its tenant is optional."""

    org = models.ForeignKey(Org, models.CASCADE, null=True)
    zone = models.ForeignKey(Zone, models.CASCADE)


class Seat(models.Model):
    pk = models.CompositePrimaryKey("org_id", "name")
    org = models.ForeignKey(Org, models.CASCADE)
    name = models.CharField(max_length=9)
    role = models.CharField(max_length=9)
