"""A pipeline as a cluster's admission webhook, whose rules across objects cannot be raced."""

from admission.kubernetes._webhook._app import create_webhook
from admission.kubernetes._webhook._manifests import Installation
