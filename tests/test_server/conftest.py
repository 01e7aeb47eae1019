import json

import pytest

from tests.examples import EXAMPLES
from tests.test_server.process import CLUSTERS, PLUGIN, serving

TOKENS = [
    {"token": "reader-token", "subject": "rita", "role": "reader"},
    {"token": "team-token", "subject": "tom", "role": "writer", "groups": ["a", "b"], "namespaces": ["team"]},
]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """On SQLite, and shared: a test keeps to names or a namespace of its own."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "tokens.json").write_text(json.dumps(TOKENS))
    plugins = (
        f"--plugin={PLUGIN}",
        f"--plugin={CLUSTERS}",
        f"--plugin={EXAMPLES}/zones/zones.py",
        "--builtin",
        "--rollout=advice=warn",
    )
    with serving(folder, *plugins, "--token-file=tokens.json", ADMISSION_TOKEN="admin-token") as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres):
    with serving(tmp_path_factory.mktemp("server"), ADMISSION_STORE=postgres.database()) as running:
        yield running


@pytest.fixture(params=["server", "postgres_server"])
def each_server(request):
    return request.getfixturevalue(request.param)
