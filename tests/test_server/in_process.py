"""The app without a process, for what needs another store, kind or authorizer."""

from starlette.testclient import TestClient

from admission import ControlPlane, Identity, pipeline_for
from admission.server import create_app
from admission.stores import open_store
from tests.test_server.clusters import Cluster


class Anyone:
    def __init__(self, allows):
        self.authorize = lambda identity, access: allows(access)

    def authenticate(self, request):
        return Identity("ada", ("a", "b"))


def client_of(store=None, kinds=(Cluster,), allows=lambda access: True):
    plane = ControlPlane(store or open_store("memory:", kinds), pipeline_for(kinds))
    return TestClient(create_app(plane, kinds, authenticator=Anyone(allows), authorizer=Anyone(allows)))


def blind(access):
    return access.verb != "read-secrets"
