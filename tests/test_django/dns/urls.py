from django.contrib import admin
from django.http import HttpResponse
from django.urls import path
from rest_framework import routers, serializers, viewsets

from tests.test_django.dns.models import Label, Record, Zone


class RecordInline(admin.TabularInline):
    model, fields, extra = Record, ("name", "ttl"), 1


class RecordSerializer(serializers.ModelSerializer):
    seconds = serializers.IntegerField(source="ttl")
    tags = serializers.PrimaryKeyRelatedField(source="labels", many=True, queryset=Label.objects.all())

    class Meta:
        model, fields = Record, ("zone", "name", "seconds", "target", "tags")


class RecordViews(viewsets.ModelViewSet):
    queryset, serializer_class = Record.objects.all(), RecordSerializer


async def add(request):
    await Record.objects.acreate(zone_id=2, name="new", ttl=300)
    return HttpResponse()


admin.site.register(Record, list_display=["id", "ttl"], list_editable=["ttl"])
admin.site.register(Zone, inlines=[RecordInline])
router = routers.SimpleRouter()
router.register("records", RecordViews)
urlpatterns = [path("admin/", admin.site.urls), path("add/", add), *router.urls]
