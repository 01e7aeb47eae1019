"""Expressions with the outcome that Kubernetes gives them, on `SPEC` as `object.spec`."""

SPEC = {
    "n": 3,
    "half": 0.5,
    "text": "héllo",
    "nul": "a\0b",
    "nothing": None,
    "numbers": [3, 1, 2],
    "empty": [],
    "a-b": 1,
    "namespace": "x",
    "items": [{"name": "a", "ports": [80]}, {"name": "b", "more": None}],
    "labels": {"tier": "web", "a.b/c": ""},
}

TRUE = r"""
object.spec.n == 3.0 && object.spec.n < 3.5 && 1 < 1.5 && 2u > 1 && object.spec.n != '3'
object.spec['a-b'] == 1 && object.spec.namespace == 'x' && !has(object.spec.a__dash__b)
has(object.spec.nothing) && !has(object.spec.text.a) && !has(object.spec.nothing.a) && !has(oldObject.spec)
!object.spec.nothing.?a.hasValue() && !object.spec.?nothing.?a.hasValue() && !object.spec.?n.a.b.hasValue()
!has(object.spec.?nothing.a) && has(object.?spec.labels) && !oldObject.?spec.hasValue()
!object.spec.nothing[?'a'].hasValue() && object.spec.?labels['tier'].value() == 'web'
!object.spec.numbers[?3].hasValue()
object.spec.?missing.orValue(1) == 1 && object.spec.?n.optMap(n, n + 1).value() == 4
object.spec.?items.optFlatMap(all, all[?0]).value().name == 'a' && object.spec.?missing.or(object.spec.?n).hasValue()
size(object.spec.nul) == 3 && object.spec.nul != 'a' && object.spec.nul.upperAscii() == 'A\x00B'
object.spec.missing == 1 || true
object.spec.n.orValue(1) == 3 && dyn(object.spec.n.or(optional.of(1))) == 3
[1, 2].all(n, n == 2) || has(object.spec.n)
[1, 2].all(n, n == 2) || optional.of(5).optMap(n, n == 5).value()
object.spec.items.exists(each, each.ports[0] == 80) && !object.spec.items.all(each, each.ports[0] == 81)
object.spec.items.map(each, each.name) == ['a', 'b'] && object.spec.items.filter(each, has(each.more))[0].name == 'b'
object.spec.labels.all(key, key in object.spec.labels) && object.spec.labels.exists(key, value, value == 'web')
object.spec.labels.exists(key, object.spec.labels[key] == '') && object.spec.items[object.spec.n - 2].name == 'b'
object.spec.numbers.exists_one(index, n, n == 1) && object.spec.numbers.existsOne(index, n, index == 0)
object.spec.numbers.transformList(index, n, index > 0, n * 2) == [2, 4]
{'a': 1}.transformMap(key, n, n + 1) == {'a': 2} && {'a': 'b'}.transformMapEntry(key, text, {text: key}) == {'b': 'a'}
[1, 2].map(n, [1, 2].map(m, n * m)) == [[1, 2], [2, 4]] && [[1], [2]].all(n, n.all(n, n > 0))
[1].all(object, object == 1) && ['a'].all(request, request.size() == 1)
[?object.spec.?missing, ?object.spec.?n].size() == 1 && {?'a': object.spec.?missing}.size() == 0
optional.unwrap([optional.of(1), optional.ofNonZeroValue(0)]) == [1] && [optional.of('a')].unwrapOpt() == ['a']
object.spec.items.map(each, each.?ports).filter(each, each.hasValue()).size() == 1
object.spec.numbers.first().value() == 3 && !object.spec.empty.last().hasValue()
object.spec.numbers.sum() == 6 && object.spec.numbers.min() == 1 && object.spec.numbers.max() == 3
!object.spec.numbers.isSorted()
object.spec.empty.sum() == 0 && [1.0].filter(n, false).sum() + 0.5 == 0.5 && [1u, 2u].sum() + 1u == 4u
[duration('1s'), duration('2s')].sum() == duration('3s') && ['b', 'a'].min() == 'a' && [false, true].isSorted()
[timestamp('2030-01-01T00:00:00Z'), timestamp('2020-01-01T00:00:00Z')].min().getFullYear() == 2020
[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].lastIndexOf(5) == -1 && [[1], [2]].indexOf([2]) == 1
sets.contains([1, 2], [2]) && sets.equivalent([1, 1], [1]) && !sets.intersects([1], [2]) && sets.contains([[1]], [[1]])
sets.contains(object.spec.numbers, [1.0]) && !sets.contains(object.spec.numbers, [true])
object.spec.text.charAt(1) == 'é' && object.spec.text.indexOf('l') == 2 && object.spec.text.substring(1, 3) == 'él'
'a,b,c'.split(',', 2) == ['a', 'b,c'] && ['a', 'b'].join('-') == 'a-b' && 'aaa'.replace('a', 'b', 2) == 'bba'
strings.quote('a"\n') == '"a\\"\\n"' && ' a\n'.trim() == 'a' && 'ÉA'.lowerAscii() == 'Éa'
'%s has %d, %.2f, %x, %b, %o, 100%%'.format(['a', 2, 1234.5, 'hi', 5, 8]) == 'a has 2, 1,234.50, 6869, 101, 10, 100%'
'%s'.format([[1, 'a', 1.5, null, {'k': b'v'}]]) == '[1, "a", 1.500000, null, {"k":b"v"}]'
'%s %s'.format([duration('90m'), timestamp('2030-01-01T00:00:00.5Z')]) == '5400s 2030-01-01T00:00:00.5Z'
'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+', 1) == ['1'] && matches('a', '^\\pL$') && !'a\n'.matches('a$')
'request.name // "'.size() == 17 && r'\'.size() == 1 && '''has(request.name)'''.size() == 17 // request.uid
int('+1') == 1 && double('1e1') == 10.0 && uint('1') == 1u && int(1.9) == 1 && string(1.0) == '1'
string(duration('1.5s')) == '1.5s' && string(timestamp('2030-01-01T00:00:00.10Z')) == '2030-01-01T00:00:00.1Z'
duration('1.5s').getMilliseconds() == 1500 && timestamp('2030-01-01T00:00:01.5Z').getMilliseconds('UTC') == 500
timestamp('2030-01-02T03:00:00Z').getHours('Asia/Tokyo') == 12 && int(timestamp('1970-01-01T00:01:00Z')) == 60
url('https://u@Example.com:80/a b?k=1&k=2#f').getHost() == 'Example.com:80' && url('/a b').getEscapedPath() == '/a%20b'
url('/?k=1&k=2&e').getQuery() == {'k': ['1', '2'], 'e': ['']} && url('HTTP://a') == url('http://a') && !isURL('a.b')
ip('::1') == ip('0::1') && string(ip('2001:DB8::1')) == '2001:db8::1' && ip('10.0.0.1').isGlobalUnicast()
!isIP('01.0.0.1')
cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8') && cidr('10.0.0.0/8').containsIP(ip('10.1.1.1'))
string(cidr('::/0')) == '::/0'
quantity('1000m') == quantity('1') && quantity('1').isInteger() && !quantity('1000m').isInteger()
quantity('1Ki') in [quantity('1024')] && quantity('1').add(quantity('500m')).sub(1) == quantity('0.5')
sign(quantity('-1')) == -1
dyn(quantity('2')).isGreaterThan(quantity('1')) && dyn(semver('2.0.0')).isGreaterThan(semver('1.0.0'))
semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('1.0.0+a') == semver('1.0.0')
semver('v1.02', true).minor() == 2
isSemver('1.2.-a', true) && !isSemver('1.2-a', true)
!format.dns1123Label().validate('a').hasValue() && format.named('uuid').value().validate('a').value().size() == 1
!format.named('x').hasValue()
type(object.spec.n) == int && type(object.spec.nothing) == null_type && type(object.spec.labels) == map
""".strip().splitlines()

ERRORS = {
    "object.spec.missing == 1": "no such key: missing",
    "object.spec.labels['other'] == ''": "no such key: other",
    "has(object.spec.missing.a)": "no such key: missing",
    "oldObject.spec == 1": "no such key",
    "object.spec.n + 1.0 == 4.0": "no such overload",
    "object.spec.n / 0 == 1": "division by zero",
    "object.spec.n + 9223372036854775807 > 0": "integer overflow",
    "object.spec.numbers[3] == 1": "index out of bounds: 3",
    "object.spec.items.exists_one(each, each.ports[0] == 80)": "no such key: ports",
    "object.spec.items.map(each, each.ports).size() == 2": "no such key: ports",
    "object.spec.empty.min() == 1": "min called on empty list",
    "object.spec.?missing.value() == 1": "optional.none() dereference",
    "int(object.spec.text) == 1": "type conversion error from 'string' to 'int'",
    "object.spec.n.matches('3')": "no such overload",
    "'a'.matches(object.spec.text + '(')": "error parsing regexp",
    "object.spec.text.substring(9) == ''": "index out of range: 9",
    "quantity('1.0').asInteger() == 1": "cannot convert value to integer",
    "[1, 2].transformMapEntry(index, n, {'same': n}).size() == 1": "insert failed",
    "'%d'.format([object.spec.text]) == ''": "error during formatting",
}

REFUSED = {
    "1 +": "Syntax error",
    "1 + 1": "must evaluate to bool but got int",
    "object.spec.ok": "must evaluate to bool but got dyn",
    "1 == 1.0": "no matching overload for '_==_'",
    "'a'.startWith('a')": "undeclared reference to 'startWith'",
    "params.a == 1": "undeclared reference to 'params",
    "cel.bind(a, 1, a == 1)": "undeclared reference to 'bind'",
    "math.abs(1) == 1": "undeclared reference to 'math'",
    "[2, 1].sort() == [1, 2]": "undeclared reference to 'sort'",
    "'ab'.reverse() == 'ba'": "undeclared reference to 'reverse'",
    "quantity('1').sign() == 1": "'sign'",
    "quantity('1') < quantity('2')": "no matching overload for '_<_'",
    "url('/a') == '/a'": "no matching overload for '_==_'",
    "1 in [1, 'a']": "expected type 'int' but found 'string'",
    "'a' in [object.spec.text, 'a']": "expected type 'dyn' but found 'string'",
    "{'a': 1, 'b': 'c'}.size() == 2": "expected type 'int' but found 'string'",
    "'a'.matches('(')": "invalid matches argument",
    "'a'.find('(?=a)') == ''": "invalid find argument",
    r"'a'.matches(r'\C')": "invalid matches argument",
    "int(' 1') == 1": "invalid int argument",
    "duration('1d') > duration('1h')": "invalid duration argument",
    "timestamp('2030-01-01') > timestamp(0)": "invalid timestamp argument",
    "'%d'.format(['a']) == ''": "invalid format argument",
    "'%s'.format([1, 2]) == ''": "invalid format argument",
    "'%y'.format([1]) == ''": "invalid format argument",
}
