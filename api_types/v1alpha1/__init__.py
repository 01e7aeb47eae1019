"""The bundled kinds of the funcd function platform, `funcd.io/v1alpha1`. Build objects with `from_dict`."""

from api_types import Resource
from api_types.v1alpha1._bucket import Bucket
from api_types.v1alpha1._config_map import ConfigMap
from api_types.v1alpha1._function import Function
from api_types.v1alpha1._kv_store import KVStore
from api_types.v1alpha1._namespace import Namespace
from api_types.v1alpha1._policy import Policy
from api_types.v1alpha1._secret import Secret
from api_types.v1alpha1._site import Site
from api_types.v1alpha1._workflow import Workflow
from api_types.v1alpha1._workflow_run import WorkflowRun

KINDS: tuple[type[Resource], ...] = (
    Function,
    KVStore,
    Bucket,
    Policy,
    ConfigMap,
    Secret,
    Namespace,
    Site,
    Workflow,
    WorkflowRun,
)
"""All the kinds of this module."""

__all__ = [
    "KINDS",
    "Bucket",
    "ConfigMap",
    "Function",
    "KVStore",
    "Namespace",
    "Policy",
    "Secret",
    "Site",
    "Workflow",
    "WorkflowRun",
]
