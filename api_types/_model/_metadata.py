from collections.abc import Mapping
from datetime import datetime

import attrs

from api_types._json import EMPTY
from api_types._shape import DnsLabel

DEFAULT_NAMESPACE = "default"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SERVER_SET = ("uid", "resourceVersion", "generation", "creationTimestamp")


@attrs.frozen(kw_only=True, slots=False)
class Metadata:
    """What identifies and describes an object. The control plane sets the last four fields."""

    name: str = ""
    generate_name: str | None = None
    namespace: DnsLabel | None = None
    resource_group: DnsLabel | None = None
    labels: Mapping[str, str] = EMPTY
    # kubectl copies a whole manifest into an annotation, secrets included.
    annotations: Mapping[str, str] = attrs.field(default=EMPTY, repr=lambda values: f"<{sorted(values)}>")
    tags: Mapping[str, str] = EMPTY
    uid: str | None = None
    resource_version: str | None = None
    generation: int | None = None
    creation_timestamp: datetime | None = None
