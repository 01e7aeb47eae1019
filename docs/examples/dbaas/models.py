"""The team's models. Only `Quantity` comes from the library."""

from pydantic import BaseModel, Field, SecretStr

from api_types import Quantity


class PlanSpec(BaseModel):
    cents_per_node: int = Field(ge=0)


class ProjectSpec(BaseModel):
    members: list[str] = Field(min_length=1)
    storage: Quantity


class ClusterSpec(BaseModel):
    plan: str
    host: str = Field(pattern=r"^[a-z0-9.-]+$", max_length=253)
    nodes: int = Field(default=1, ge=1, le=9)
    storage: Quantity = Field(default=Quantity("1Gi"), gt=0)
    password: SecretStr | None = None


class ClusterStatus(BaseModel):
    ready_nodes: int = 0
