"""Plain JSON values: frozen containers, equality, merge patches, paths and limits. It knows no kind."""

from api_types._json._frozen import ATOMS, EMPTY, FrozenDict, FrozenList, refuse_change, same_json
from api_types._json._limits import MAX_BYTES, MAX_DEPTH, check_limits, is_larger, json_size, too_deep, too_large
from api_types._json._patch import merge_patch
from api_types._json._paths import EACH, FirstWith, Path, blamed, parse, render
