import ast
import inspect

import pytest

import admission
import api_types
import fault
from admission import rules
from admission.rules import _options

PUBLIC = {"admission": admission.__all__, "api_types": api_types.__all__, "fault": fault.__all__}


@pytest.mark.parametrize("rule", [rules.Defaults, rules.MaxSize, rules.Quota, rules.Sum, rules.Unique, _options.kebab])
def test_a_generic_rule_imports_only_public_names_so_that_a_user_can_copy_it(rule):
    tree = ast.parse(inspect.getsource(inspect.getmodule(rule)))
    imports = [each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module != _options.__name__]
    ours = [(each.module.partition(".")[0], name.name) for each in imports for name in each.names]
    assert [(top, name) for top, name in ours if name not in PUBLIC.get(top, [name])] == []
