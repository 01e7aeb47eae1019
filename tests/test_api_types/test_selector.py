import pytest

from api_types._model._selector import LabelSelector
from fault import BadRequest


@pytest.mark.parametrize(
    ("matches", "selector"),
    [
        *((True, each) for each in ["", {}, {"env": "prod"}, "env=prod", " env == prod ", "env", "!old", "blank="]),
        *((True, each) for each in ["env!=dev", "old!=a", "env in (dev, prod)", "old notin (a)", "env,x.io/tier=a"]),
        *((False, each) for each in [{"env": "dev"}, "env=", "old=", "old", "!env", "env!=prod", "env,old"]),
        *((False, each) for each in ["env in (dev)", "old in (a)", "env notin (dev,prod)"]),
        *((True, each) for each in ["n>6", "n < 8", "blank in ()", "env notin ()"]),
        *((False, each) for each in ["n>7", "n<7", "env>0", "old<1", "env in ()"]),
    ],
)
def test_a_selector_matches_when_all_its_requirements_do(selector, matches):
    assert LabelSelector(selector).matches({"env": "prod", "x.io/tier": "a", "blank": "", "n": "7"}) is matches


@pytest.mark.parametrize(
    "text", [",", "a,", "=b", "a=b=c", "a b", "!a=b", "a in b", "a in (b", "a>b", "a>=1", "a in (b c)"]
)
def test_a_malformed_selector_is_a_bad_request(text):
    with pytest.raises(BadRequest, match="is not a label selector"):
        LabelSelector(text)
