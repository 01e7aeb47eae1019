"""`--crds` and `--policies`, as one more plugin."""

import contextlib
from collections.abc import Iterator, Sequence

import click

from admission.cli._errors import CannotRun, blaming, os_reason
from admission.cli._options import warn
from admission.cli._plugins import Plugin
from admission.config import Config
from admission.files import inert
from admission.kubernetes import Batch, Given
from api_types._internal import kind_info
from fault import Fault
from fault._wording import printable


@contextlib.contextmanager
def reading_definitions() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotRun(os_reason(error)) from None
    except Fault as fault:
        click.echo("\n".join(inert(printable(str(each))) for each in fault.leaves()), err=True)
        raise CannotRun("these definitions cannot be used, so nothing was checked") from None


def cluster_plugin(
    config: Config, others: Sequence[Plugin], reads_files: bool, exclude: Sequence[str], batch: Batch | None
) -> Plugin:
    """A kind that another plugin has is left to it.

    A command that reads files may meet any of Kubernetes' own kinds, and checks a CRD only if a document needs it.
    """
    crds, policies = config.settings.crds, config.settings.policies
    version = config.settings.kubernetes_version
    asked = next((name for name in ("crds", "policies", "kubernetes_version") if getattr(config.settings, name)), None)
    if not (asked or (batch and batch.may_need_kubernetes)):
        return Plugin((), ())
    try:
        from admission.kubernetes import own_kinds, read_cluster
    except ImportError as error:
        if asked:
            raise CannotRun(f"{config.named(asked)}: {error}") from None
        warn("checking Kubernetes' own kinds needs the kubernetes extra: pip install '.[kubernetes]'")
        return Plugin((), ())
    with blaming(config, "kubernetes_version"):
        own = own_kinds(version)
    with reading_definitions():
        sources = batch.sources if batch else Given(crds, policies, exclude).alone(lazy=reads_files)
        cluster = read_cluster(sources, on_warning=warn, kubernetes_version=version)
    if crds and {*cluster.kinds} <= {*own}:
        warn(f"{config.named('crds')} holds no CustomResourceDefinition")
    if policies and not cluster.admissions:
        problem = "holds no ValidatingAdmissionPolicy with a binding, so it would check nothing"
        raise CannotRun(f"{config.named('policies')} {problem}; add the bindings, or leave out --policies")
    taken = {kind_info(kind).name for plugin in others for kind in plugin.kinds}
    kinds = (*cluster.kinds, *(own if reads_files else ()))
    return Plugin([kind for kind in kinds if kind_info(kind).name not in taken], cluster.admissions)
