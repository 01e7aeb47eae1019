import pytest
from asgiref.sync import async_to_sync
from django.contrib.admin import site
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms import modelform_factory
from django.test import AsyncClient, Client, RequestFactory, override_settings
from rest_framework.test import APIClient

from admission import Operation, rules
from admission.django import Middleware, exception_handler, kind_of
from fault import Conflict, Forbidden, Internal, Invalid, Unavailable
from tests.test_django.dns.models import Contact, Key, Label, Record, Zone
from tests.test_django.ways import Records, Zones

MARKUP, ESCAPED = "<b>100%</b>", "&lt;b&gt;100%&lt;/b&gt;"


def refusing(fault, kind=Records):
    return rules.validator(kind, name="refuse", operations=[*Operation])(lambda request: [fault])


@pytest.fixture
def admin(zones):
    (client := Client()).force_login(User.objects.create_superuser("root"))
    return client


@pytest.mark.parametrize(
    ("field", "errors"),
    [
        ("spec.ttl", {"ttl": [MARKUP]}),
        ("spec.zone_id", {"zone": [MARKUP]}),
        (None, {"__all__": [MARKUP]}),
        ("spec.tag", {}),
    ],
)
def test_a_form_shows_the_rules_own_message_on_the_fields_that_it_has(guard_with, field, errors):
    guard_with(refusing(Invalid(MARKUP, field=field)))
    form = modelform_factory(Record, fields=["zone", "name", "ttl"])({"zone": 2, "name": "a", "ttl": 5})
    assert (form.errors, form.instance.pk, Record.objects.count()) == (errors, None, 3)


@pytest.mark.parametrize(("org", "errors"), [(None, []), (1, []), (2, ["zone"])])
def test_a_form_is_not_checked_before_its_row_is_given_a_tenant(guard_with, org, errors):
    Contacts = kind_of(Contact, namespace="org_id")
    guard_with(rules.Quota(Contacts, 9), kinds=[Zones, Contacts])
    assert [*modelform_factory(Contact, fields=["zone"])({"zone": 2}, instance=Contact(org_id=org)).errors] == errors


@pytest.mark.parametrize("ttl", ["soon", []])
def test_a_field_that_is_excluded_from_cleaning_may_hold_anything(guarded, ttl):
    Record(zone_id=2, name="new", ttl=ttl).full_clean(exclude=["ttl"])


def test_a_form_stores_no_upload(guard_with, tmp_path):
    Keys = kind_of(Key)
    guard_with(refusing(Invalid("no"), Keys), kinds=[Keys])
    key = Key(zone_id=1, price=1, lifetime="1", data=b"", options={})
    with override_settings(MEDIA_ROOT=tmp_path):
        form = modelform_factory(Key, fields=["file", "lifetime"])(
            {"lifetime": "1"}, {"file": SimpleUploadedFile("a", b"a")}, instance=key
        )
        assert form.errors == {"__all__": ["no"]}
    assert not [*tmp_path.iterdir()]


def test_the_inlines_of_a_new_parent_are_checked_on_their_fields(guarded, admin):
    data = {"org": 1, "records-TOTAL_FORMS": 1, "records-INITIAL_FORMS": 0, "records-0-name": "WWW"}
    assert "<li>is too low</li>" in admin.post("/admin/dns/zone/add/", data | {"records-0-ttl": 5}).text
    assert Zone.objects.count() == 12
    assert admin.post("/admin/dns/zone/add/", data | {"records-0-ttl": 50}).status_code == 302
    assert Zone.objects.latest("id").records.get().name == "www"


@pytest.mark.parametrize(
    ("fault", "errors"),
    [
        (Invalid(MARKUP, field="spec.ttl"), {"ttl": [MARKUP]}),
        (Invalid(MARKUP, field="spec.id"), {"__all__": [f"id: {MARKUP}"]}),
        (Unavailable(MARKUP), {"__all__": [f"late: {MARKUP}"]}),
    ],
)
def test_the_admin_keeps_what_was_typed_when_only_the_save_is_refused(guard_with, admin, fault, errors):
    guard_with(rules.validator(Records, name="late")(lambda request: [] if request.dry_run else [fault]))
    page = admin.post("/admin/dns/record/add/", {"tag": 0, "zone": 2, "name": "typed", "ttl": 50})
    assert page.context_data["adminform"].form.errors == errors
    assert ('value="typed"' in page.text, ESCAPED in page.text, MARKUP in page.text) == (True, True, False)
    assert (Record.objects.count(), LogEntry.objects.count()) == (3, 0)


def test_the_admin_shows_a_refusal_on_the_inline_that_was_one_too_many(guard_with, admin):
    guard_with(rules.Quota(Records, 3))
    data = {"org": 1, "records-TOTAL_FORMS": 2, "records-INITIAL_FORMS": 0}
    data |= {f"records-{n}-{name}": value for n in (0, 1) for name, value in (("name", f"typed{n}"), ("ttl", 50))}
    page = admin.post("/admin/dns/zone/add/", data)
    assert [[*each] for each in page.context_data["inline_admin_formsets"][0].formset.errors] == [[], ["__all__"]]
    assert ('value="typed1"' in page.text, Zone.objects.count(), Record.objects.count()) == (True, 12, 3)


@rules.validator(Zones)
def has_records(request):
    if not request.store.count_referrers(Records, request.namespace, "spec.zone_id", request.object.spec.id):
        yield Invalid("needs a record", code="empty-zone")


def inlines(*ttls):
    data = {"org": 1, "records-TOTAL_FORMS": len(ttls), "records-INITIAL_FORMS": 0}
    return data | {f"records-{n}-{name}": ttl for n, ttl in enumerate(ttls) for name in ("name", "ttl")}


@pytest.mark.parametrize("is_org_set_late", [False, True])
@pytest.mark.parametrize(
    ("ttls", "error"), [((), "needs a record"), ((50, 50), "must be unique"), (("x",), "Enter a whole number")]
)
def test_the_admin_adds_a_row_whose_rule_needs_its_inlines(
    guard_with, admin, monkeypatch, is_org_set_late, ttls, error
):
    if is_org_set_late:
        monkeypatch.setattr(zones := site.get_model_admin(Zone), "exclude", ["org"])
        monkeypatch.setattr(zones, "save_model", lambda _, zone, *rest: setattr(zone, "org_id", 1) or zone.save())
    guard_with(has_records, rules.Unique(Records, "spec.ttl"))
    page = admin.post("/admin/dns/zone/add/", inlines(*ttls)).text
    assert (error in page, "needs a record" in page, "successfully" in page) == (True, not ttls, False)
    assert (Zone.objects.count(), Record.objects.count(), LogEntry.objects.count()) == (12, 3, 0)
    assert admin.post("/admin/dns/zone/add/", inlines(50, 60), follow=True).text.count("successfully") == 1
    assert (Zone.objects.count(), Zone.objects.latest("id").records.count(), LogEntry.objects.count()) == (13, 2, 1)


def test_the_admin_does_not_save_a_parent_that_its_inlines_do_not_help(guard_with, admin, monkeypatch):
    guard_with(refusing(Invalid("no", field="spec.org_id"), Zones))
    monkeypatch.setattr(Zone, "save", lambda self: pytest.fail("it was saved"))
    page = admin.post("/admin/dns/zone/add/", inlines(50))
    assert page.context_data["adminform"].form.errors == {"org": ["no"]}


def test_the_admin_does_not_hide_a_new_parent_from_a_gate_that_refuses_its_inline(guard_with, admin):
    @rules.gate(Records)
    def closed(request):
        if request.store.get(Zones, request.namespace, request.object.spec.zone_id) is not None:
            yield Forbidden("is closed")

    guard_with(closed)
    assert "is closed" in admin.post("/admin/dns/zone/add/", inlines(50)).text


def test_the_admins_list_can_swap_unique_values(guard_with, admin):
    Record.objects.filter(id=1).update(ttl=77)
    guard_with(rules.Unique(Records, "spec.ttl"))
    data = {"_save": "", "form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 2}
    admin.post("/admin/dns/record/", data | {"form-0-id": 1, "form-0-ttl": 300, "form-1-id": 2, "form-1-ttl": 77})
    assert Record.objects.get(ttl=77).id == 2


def test_the_admin_can_replace_an_inline_when_the_quota_is_full(guard_with, admin):
    guard_with(rules.Quota(Records, 1))
    data = {"org": 2, "records-TOTAL_FORMS": 2, "records-INITIAL_FORMS": 1}
    data |= {"records-0-id": 3, "records-0-name": "r2", "records-0-ttl": 300}
    data |= {"records-1-name": "new", "records-1-ttl": 50}
    assert "at most 1 records" in admin.post("/admin/dns/zone/1/change/", data).text
    assert admin.post("/admin/dns/zone/1/change/", data | {"records-0-DELETE": "on"}).status_code == 302
    assert Record.objects.get(zone=1).name == "new"


def test_the_admin_checks_an_inline_against_its_parent_as_that_is_submitted(guard_with, admin):
    @rules.validator(Records)
    def not_in_org_two(request):
        if request.store.get(AllZones, None, request.object.spec.zone_id).spec.org_id == 2:
            yield Invalid("is closed", field="spec.name")

    guard_with(not_in_org_two, kinds=[AllZones := kind_of(Zone), Records])
    zone = Zone.objects.create(org_id=2)
    data = {"records-TOTAL_FORMS": 1, "records-INITIAL_FORMS": 0, "records-0-name": "new", "records-0-ttl": 50}
    url = f"/admin/dns/zone/{zone.id}/change/"
    assert "<li>is closed</li>" in admin.post(url, data | {"org": 2}).text
    assert admin.post(url, data | {"org": 1}).status_code == 302
    assert "<li>is closed</li>" in admin.post("/admin/dns/zone/add/", data | {"org": 2}).text


def test_the_admins_list_keeps_what_was_typed(guard_with, admin):
    guard_with(rules.Unique(Records, "spec.ttl"))
    data = {"_save": "", "form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 2}
    data |= {f"form-{n}-{name}": value for n in (0, 1) for name, value in (("id", n + 1), ("ttl", 77))}
    page = admin.post("/admin/dns/record/", data)
    assert [[*each] for each in page.context_data["cl"].formset.errors] == [[], ["ttl"]]
    assert ('value="77"' in page.text, Record.objects.filter(ttl=77).count()) == (True, 0)


@pytest.mark.parametrize(
    ("url", "data"), [("2/delete/", {}), ("", {"action": "delete_selected", "_selected_action": [1, 2]})]
)
def test_the_admin_shows_a_refused_delete_as_text_and_does_not_log_it(guard_with, admin, url, data):
    guard_with(refusing(Conflict(MARKUP)))
    page = admin.post(f"/admin/dns/record/{url}", data | {"post": "yes"}, follow=True).text
    assert ESCAPED in page
    assert MARKUP not in page
    assert (Record.objects.count(), LogEntry.objects.count()) == (3, 0)


@pytest.mark.parametrize(
    ("fault", "status", "body"),
    [
        (Invalid("no", field="spec.ttl"), 400, {"seconds": ["no"]}),
        (Invalid("no", field="spec.target_id"), 400, {"target": ["no"]}),
        (Invalid("no"), 400, {"non_field_errors": ["no"]}),
        (Forbidden("no"), 403, {"detail": "no"}),
        (Conflict("no"), 409, {"detail": "no"}),
        (Unavailable("no"), 503, {"detail": "refuse: no"}),
    ],
)
def test_rest_framework_answers_in_its_own_form(guard_with, fault, status, body):
    guard_with(refusing(fault))
    answer = APIClient().patch("/records/1/", {"name": "a"}, format="json")
    assert (answer.status_code, answer.json(), "Retry-After" in answer) == (status, body, status == 503)


@pytest.mark.parametrize("field", ["spec.label_id", "spec.record_id", None])
def test_rest_framework_shows_the_error_of_a_many_to_many_table_on_its_field(guard_with, field):
    Links = kind_of(Record.labels.through)
    guard_with(refusing(Invalid("no", field=field), Links), kinds=[Links])
    answer = APIClient().patch("/records/1/", {"tags": [Label.objects.create(org_id=1).id]}, format="json")
    assert (answer.status_code, answer.json()) == (400, {"tags": ["no"]})
    with pytest.raises(Invalid) as refusal:
        Label.objects.get().record_set.add(1)
    assert exception_handler(refusal.value, {}).data == {"record_set": ["no"]}


@pytest.mark.parametrize(("accept", "media"), [("text/html", "text/plain"), ("*/*", "application/problem+json")])
def test_an_async_view_is_refused_for_its_user_and_never_in_html(guard_with, accept, media):
    guard_with(
        rules.gate(Records, name="who")(lambda r: [Forbidden(f"{r.identity.subject} of {r.identity.groups[0]}")])
    )
    (user := User.objects.create_user("ann")).groups.create(name="guests")
    (client := AsyncClient()).force_login(user)
    answer = async_to_sync(client.post)("/add/", headers={"accept": accept})
    assert (answer.status_code, answer["Content-Type"].split(";")[0]) == (403, media)
    assert "ann of guests" in answer.text


def test_a_save_that_calls_full_clean_is_answered_like_any_other(guard_with, monkeypatch):
    guard_with(refusing(Invalid("no", field="spec.ttl")))
    monkeypatch.setattr(Record, "save", lambda self, **_: self.full_clean())
    assert APIClient().patch("/records/1/", {"name": "a"}, format="json").json() == {"seconds": ["no"]}
    assert Client().post("/add/").status_code == 422


def test_a_row_does_not_put_its_own_caller_in_a_group(guard_with):
    Members = kind_of(User.groups.through)
    user, admins = User.objects.create(username="eve"), Group.objects.create(name="admins")
    gate = rules.gate(Members, name="admins")(lambda request: () if request.identity.groups else [Forbidden("no")])
    guard_with(gate, kinds=[Members])
    (request := RequestFactory().post("/")).user = user
    with pytest.raises(Forbidden):
        Middleware(lambda request: request.user.groups.add(admins))(request)
    assert not user.groups.exists()


def test_a_rule_that_crashes_on_an_invalid_field_leaves_the_form_its_own_error(guard_with):
    @rules.validator(Records)
    def no_wildcard(request):
        if request.object.spec.name[0] == "*":
            yield Invalid("may be no wildcard")

    guard_with(no_wildcard)
    form = modelform_factory(Record, fields=["zone", "name", "ttl"])({"zone": 2, "name": "", "ttl": 60})
    assert [*form.errors] == ["name"]
    with pytest.raises(Internal):
        Record.objects.create(zone_id=2, name="", ttl=60)
