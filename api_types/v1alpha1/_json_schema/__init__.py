"""JSON Schema at a bounded cost. Importing this loads jsonschema and regex, so it waits until there is a contract."""

from api_types.v1alpha1._json_schema._budget import TooCostly
from api_types.v1alpha1._json_schema._evaluation import Unusable
from api_types.v1alpha1._json_schema._schema import Schema
