import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from admission._yaml import as_yaml
from admission.cli._credentials import read_authorities
from admission.cli._errors import CannotRun, require_unix, starting_up
from admission.cli._from_settings import wire
from admission.cli._options import RULES, Group, Sources, not_blank, settings_for, warn, with_settings
from admission.config import SETTINGS, Config, attribute, flag_of

_NAME = "admission-webhook"
_SERVING = ("host", "port", "metrics_port", "token_file", "tls", "tls_cert", "tls_key", "log_level")
_FILE = click.Path(exists=True, dir_okay=False)


def _read_token(context: click.Context, parameter: click.Parameter, file: str | None) -> str | None:
    return None if file is None else Path(file).read_text(encoding="utf-8-sig", errors="replace").strip()


def _token_option(name: str, text: str) -> Callable[[Any], Any]:
    return click.option("--path-token-file", name, type=_FILE, callback=_read_token, help=text)


@click.group(cls=Group, invoke_without_command=True, subcommand_metavar="[manifests]")
@click.option("--kubeconfig", metavar="FILE", envvar="KUBECONFIG", help="The cluster's kubeconfig. A pod needs none.")
@click.option("--client-ca", type=_FILE, help="Answer only callers with a certificate that these authorities signed.")
@_token_option("path_token", "Answer only at paths that start with the token in this file.")
@click.option(
    "--lease",
    default=_NAME,
    show_default=True,
    metavar="[NAMESPACE/]NAME",
    help="The Lease that all replicas share, to choose the active one.",
)
@click.option(
    "--lease-seconds", default=15, show_default=True, help="How long a replica may be silent before another takes over."
)
@click.option(
    "--hold-seconds",
    default=65.0,
    show_default=True,
    help="How long an admitted write may still be stored. It must exceed the API server's request timeout.",
)
@with_settings(*RULES, *_SERVING)
def webhook(sources: Sources, client_ca: str | None, **options: Any) -> None:
    """Serve the rules as a Kubernetes admission webhook."""
    context = click.get_current_context()
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in context.params):
            raise CannotRun(f"put the options after {context.invoked_subcommand}")
        return
    require_unix("admission webhook")
    with _needing_extras():
        from admission.cli._webhook_start_up import run_webhook
    run_webhook(sources, client_ca, options)


@webhook.command()
@click.option("--name", default=_NAME, show_default=True, help="The name of the Deployment and its related objects.")
@click.option("--namespace", help="The namespace to run in. By default it is the same as --name.")
@click.option(
    "--image",
    default=_NAME,
    show_default=True,
    callback=not_blank,
    help="The container image, which must have admission and your plugins.",
)
@click.option("--url", help="The URL of a webhook outside the cluster. Only CRDs and configurations are printed.")
@click.option("--ca-file", type=_FILE, help="The CA certificate that signed the webhook's certificate, in PEM.")
@_token_option("token", "A file with the token that the paths start with. Without --url, the default is a new one.")
@with_settings(*RULES)
def manifests(sources: Sources, name: str, namespace: str | None, ca_file: str | None, **options: Any) -> None:
    """Print the manifests that install the webhook in a cluster.

    These are the CRDs, RBAC, a Secret, a Service, a Deployment and the webhook configurations.
    """
    with _needing_extras():
        from admission.kubernetes import Installation
    kinds, pipeline = wire(config := sources.config())
    with starting_up():
        installation = Installation(
            name=name,
            namespace=name if namespace is None else namespace,
            authority=read_authorities(ca_file) if ca_file else None,
            arguments=[*_arguments(sources, config)],
            **{key: value for key, value in options.items() if value is not None},
        )
        documents = [*installation.manifests(pipeline, kinds, warn)]
    click.echo(as_yaml(documents), nl=False)


def _arguments(sources: Sources, config: Config) -> Iterator[str]:
    """The flags and the environment variables that chose the rules, as flags with which the pod chooses the same."""
    if sources.folder != Path():
        yield f"--dir={sources.folder}"
    if sources.frozen:
        yield f"--frozen={sources.frozen}"
    exported = {
        variable: os.environ[variable]
        for variable, each in config.resolved.items()
        if each.source == "environment" and attribute(variable) in settings_for(RULES)
    }
    for variable, value in {**exported, **sources.flags}.items():
        flag = flag_of(variable) or ""
        is_switch = SETTINGS[variable].type.label == "BOOLEAN"
        yield (flag if config.resolved[variable].value else f"--no-{flag[2:]}") if is_switch else f"{flag}={value}"


@contextlib.contextmanager
def _needing_extras() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = "install the kubernetes and server extras: pip install '.[kubernetes,server]'"
        raise CannotRun(f"the webhook needs {error.name}; {advice}") from None
