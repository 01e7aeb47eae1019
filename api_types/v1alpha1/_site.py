from collections.abc import Iterator
from typing import Annotated, Literal

import attrs

from api_types import Distinct, DnsLabel, Pattern, Resource
from api_types.v1alpha1._base import API_VERSION, Auth, NonEmpty, Status
from api_types.v1alpha1._bucket import Prefix
from fault import Fault, Invalid


@attrs.frozen(kw_only=True)
class SiteBucket:
    name: DnsLabel
    deletion: Literal["retain"] | None = None
    prefixes: Annotated[tuple[Prefix, ...], Distinct("name")] = ()


@attrs.frozen(kw_only=True)
class IngressRule:
    path: Annotated[str, Pattern(r"/[\s\S]+", "a path that starts with / and is not / itself")]
    prefix: DnsLabel
    bucket: DnsLabel | None = None


@attrs.frozen(kw_only=True)
class Ingress:
    host: str | None = None
    path: (
        Annotated[str, Pattern(r"/(?:[\s\S]*[^/])?", "/, or a path that starts with / and does not end with one")]
        | None
    ) = None
    public: bool = False
    auth: Auth | None = None
    rules: Annotated[tuple[IngressRule, ...], Distinct("path")] = ()

    def check(self) -> Iterator[Fault]:
        if self.public and self.auth and self.auth.mode == "authenticated":
            yield Invalid("public excludes auth.mode authenticated; keep one", code="at-most-one")


@attrs.frozen(kw_only=True)
class SiteSpec:
    image: NonEmpty
    prefix: DnsLabel
    index: Annotated[str, Pattern(r"(?:[^/][\s\S]*)?", "a path with no leading /")] | None = None
    spa: bool = False
    bucket: SiteBucket
    ingress: Ingress

    def check(self) -> Iterator[Fault]:
        for index, prefix in enumerate(self.bucket.prefixes):
            if prefix.name == self.prefix:
                field = f"bucket.prefixes[{index}].name"
                yield Invalid("must differ from spec.prefix, which the site owns", code="duplicate", field=field)


@attrs.frozen(kw_only=True)
class Site(Resource):
    """Static files, served from a prefix of a bucket."""

    api_version = API_VERSION

    spec: SiteSpec
    status: Status | None = None

    def check(self) -> Iterator[Fault]:
        ingress = self.spec.ingress
        mount = ingress.path or ("/" if ingress.host else f"/site/{self.metadata.name}")
        for index, rule in enumerate(ingress.rules):
            if rule.path == mount != "/":
                field = f"spec.ingress.rules[{index}].path"
                yield Invalid("must differ from the path where the site is mounted", code="duplicate", field=field)
