import attrs

from api_types import AtMostOne, DnsLabel, Json, Reference, Resource
from api_types.v1alpha1._base import API_VERSION, AS_JSON, Status


@attrs.frozen(kw_only=True)
class Replay:
    run: DnsLabel
    from_: DnsLabel
    allow_drift: bool = False


@attrs.frozen(kw_only=True)
class WorkflowRunSpec:
    constraints = (AtMostOne("input", "replay"),)

    workflow: DnsLabel
    input: Json = attrs.field(default=None, repr=False, eq=AS_JSON, hash=False)
    paused: bool = False
    cancel: bool = False
    replay: Replay | None = None


@attrs.frozen(kw_only=True)
class WorkflowRun(Resource):
    """One execution of a workflow."""

    api_version = API_VERSION
    references = (Reference("spec.workflow", to="Workflow", may_dangle=True, protects=False),)

    spec: WorkflowRunSpec
    status: Status | None = None
