from django.apps import AppConfig


class AdmissionConfig(AppConfig):
    """It has no models, and brings `manage.py admission`."""

    name, label = "admission.django", "admission"
