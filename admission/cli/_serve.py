import click

from admission.cli._errors import CannotRun, require_unix
from admission.cli._options import ALL, Command, Sources, retiring, with_settings


@click.command(cls=Command)
@retiring
@with_settings(*ALL)
def serve(sources: Sources, retire: tuple[str, ...]) -> None:
    """Serve the control plane over HTTP, for kubectl and other Kubernetes clients.

    With no settings, it creates a SQLite store, a certificate, a token and a kubeconfig in .admission/.
    """
    require_unix("admission serve")
    try:
        from admission.cli._serve_start_up import run_server
    except ImportError as error:
        raise CannotRun(f"serving needs {error.name}; install the server extra: pip install '.[server]'") from None
    run_server(sources, retire=retire)
