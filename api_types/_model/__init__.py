"""Resources and their kinds."""

from api_types._model._collection import Collection, Sugar, SugarContext
from api_types._model._copying import copy_from, is_malformed_copy, with_metadata, with_status
from api_types._model._field_path import FieldPath, FieldValue, checked_defaults
from api_types._model._forms import add_unknown, keep_unknown, keep_unshown, respelled
from api_types._model._graph import Graph, spell_cycle
from api_types._model._kind_info import OWNERS, UID, KindInfo, assemble, kind_info
from api_types._model._kind_schema import json_schema, kind_schema
from api_types._model._kinds import Kinds, all_terms, field_paths, index_terms, label_term, target_name, terms, total_at
from api_types._model._metadata import (
    DEFAULT_NAMESPACE,
    LAST_APPLIED,
    NO_PROVENANCE,
    SERVER_SET,
    Metadata,
    OwnerReference,
    Provenance,
    bad_labels,
    provenance,
)
from api_types._model._mistakes import declared_attributes, holds_only
from api_types._model._reference import Mention, Reference, item_path, item_term, paths_beside
from api_types._model._resource import (
    GVK,
    Key,
    R,
    Resource,
    capped,
    describe,
    describe_namespace,
    key_of,
    plural_of,
    same_kind,
)
from api_types._model._selector import LabelSelector, Selector
from api_types._model._storable import unstorable
from api_types._model._terms import json_of, term
from api_types._model._unreadable import Unreadable, bare_stub, readable, readable_status, stub_of
from api_types._model._version import Version, version_rank
