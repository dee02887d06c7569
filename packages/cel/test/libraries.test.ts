import { describe, expect, it } from 'vitest';
import { environment, failure } from './expressions.js';

const cases = {
  strings: [
    ['["a😀b".charAt(1), "a😀b".substring(2), "a😀b".indexOf("b"), "a😀b".reverse()]', ['😀', 'b', 2, 'b😀a']],
    ['"a:b:c".split(":", 2)', ['a', 'b:c']],
    ['["ab".replace("", "-"), "aaa".replace("a", "$&", 2)]', ['-a-b-', '$&$&a']],
    ['"%.1f %.0f %e %x".format([0.25, 2.5, 0.001, "a"])', '0.2 2 1.000000e-03 61'],
    ['"%s".format([{"b": 1e21, "B": [null]}])', '{B: [null], b: 1000000000000000000000}'],
  ],
  lists: [
    ['[[1], [2, 3]].flatten().reverse().slice(0, 2)', [3, 2]],
    ['[1, [2, [3]]].flatten()', [1, 2, [3]]],
    ['[1, 1.0, "a", [1], "a", [1]].distinct()', [1, 'a', [1]]],
    [
      '[[10, 9].sort(), ["bb", "a", "cc"].sortBy(s, -size(s))]',
      [
        [9, 10],
        ['bb', 'cc', 'a'],
      ],
    ],
    ['[[1, 2].sum(), [].sum(), [0.5].sum(), [duration("1m"), duration("1s")].sum()]', [3, 0, 0.5, '1m1s']],
    ['[[2, 1, 2].min(), [2, 3].max(), [2, 1, 2].indexOf(2), [2, 1, 2].lastIndexOf(2)]', [1, 3, 0, 2]],
    ['[[1, 1, 2].isSorted(), [2, 1].isSorted()]', [true, false]],
    ['[[1, 2].first(), [1, 2].last(), [].last(), [optional.of(1), optional.none()].unwrapOpt()]', [1, 2, null, [1]]],
    [
      '[sets.contains([1, 2], [dyn(2u)]), sets.equivalent([1], [1, 2]), sets.intersects(["a"], ["a"])]',
      [true, false, true],
    ],
    ['["a", "b"].transformMapEntry(i, v, i > 0, {v: i})', { b: 1 }],
  ],
  regex: [
    ['["a1b22".find("[0-9]+"), "a".find("b"), "a1b22".findAll("[0-9]+", 1)]', ['1', '', ['1']]],
    ['"baab".findAll("a*")', ['', 'aa', '']],
    ['regex.replace("a=1 b=2", r"(\\w)=(\\d)", r"\\2$1", 1)', '1$1 b=2'],
    [
      '[regex.extract("id:7", r"id:(\\d)"), regex.extract("", "a"), regex.extractAll("a1a2", r"a(\\d)")]',
      ['7', null, ['1', '2']],
    ],
  ],
  quantity: [
    ['quantity("200M") == quantity("0.2G") && quantity("1Ki") in [quantity("1024")]', true],
    ['[quantity("1.5Gi"), quantity("0.1"), quantity("1.2e4"), quantity("0.1n")]', ['1536Mi', '100m', '12e3', '1n']],
    ['quantity("50k").add(20).sub(quantity("100k")).asInteger()', -49_980],
    ['[quantity("500m").isInteger(), quantity("500m").asApproximateFloat(), sign(quantity("-1"))]', [false, 0.5, -1]],
    ['[quantity("1Gi").compareTo(quantity("1G")), quantity("1m").isLessThan(quantity("1"))]', [1, true]],
    ['["1.", "+.5Mi", "", "1K", "1 Gi", "Mi", "1e"].filter(s, isQuantity(s))', ['1.', '+.5Mi']],
  ],
  urls: [
    [
      'cel.bind(u, url("HTTPS://me@[::1]:443/a b?k=1&k=2+3#f"), [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath(), u.getQuery()])',
      ['https', '[::1]:443', '::1', '443', '/a%20b', { k: ['1', '2 3'] }],
    ],
    ['[url("https://example.com").getEscapedPath(), url("/a%2Fb").getEscapedPath()]', ['', '/a%2Fb']],
    ['["/path", "../up", "example.com", "https://a:b:c", "https://a b", "/%zz"].filter(s, isURL(s))', ['/path']],
  ],
  network: [
    ['["10.0.0.1", "::1", "010.0.0.1", "::ffff:1.2.3.4", "fe80::1%eth0"].filter(s, isIP(s))', ['10.0.0.1', '::1']],
    [
      '[string(ip("2001:DB8:0:0:1::1")), ip.isCanonical("2001:db8::0"), ip("::").family()]',
      ['2001:db8::1:0:0:1', false, 6],
    ],
    ['["10.0.0.1", "127.0.0.1", "ff02::1", "169.254.0.9", "::"].filter(s, ip(s).isGlobalUnicast())', ['10.0.0.1']],
    ['ip("ff02::1").isLinkLocalMulticast() && ip("fe80::1").isLinkLocalUnicast() && ip("::1").isLoopback()', true],
    ['cel.bind(c, cidr("10.1.2.3/16"), [c.masked(), c.ip(), c.prefixLength()])', ['10.1.0.0/16', '10.1.2.3', 16]],
    ['["10.0.9.9", "10.1.0.0", "::1"].filter(s, cidr("10.0.0.0/16").containsIP(s))', ['10.0.9.9']],
    ['["10.0.1.0/24", "10.0.0.0/8"].filter(s, cidr("10.0.0.0/16").containsCIDR(cidr(s)))', ['10.0.1.0/24']],
    ['["::/0", "10.0.0.0/33", "10.0.0.0"].filter(s, isCIDR(s))', ['::/0']],
  ],
  semver: [
    ['["1.2.3-a.1+b", "v1.2.3", "1.2", "01.2.3", "1.2.3-01"].filter(s, isSemver(s))', ['1.2.3-a.1+b']],
    ['[semver("v01.2", true), semver("1.2.3").minor(), semver("1.0.0+a") == semver("1.0.0+b")]', ['1.2.0', 2, true]],
    [
      'cel.bind(v, ["1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0", "1.10.0"].map(s, semver(s)), v.all(i, a, v.all(j, b, a.compareTo(b) == math.sign(i - j))))',
      true,
    ],
  ],
  kro: [
    ['"%x".format([hash.fnv64a("foobar")])', '85944171f73967e8'],
    ['"%x".format([hash.md5("abc")])', '900150983cd24fb0d6963f7d28e17f72'],
    ['base64.encode(hash.sha256("abc"))', 'ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0='],
    ['[random.seededString(12, "seed"), random.seededInt(30000, 32768, "seed")]', ['qakd42wvqakd', 32522]],
    [
      'json.marshal({"b": "<&>\\u2028", "10": 9223372036854775807, "9": [1.0, 1e21, b"hi", null]})',
      '{"10":9223372036854775807,"9":[1,1e+21,"aGk=",null],"b":"\\u003c\\u0026\\u003e\\u2028"}',
    ],
    ['type(json.unmarshal(\'{"a": [1]}\').a[0]) == double', true],
    ['{"a": {"x": 1}, "b": 1}.merge({"a": {"y": 2}, "b": null})', { a: { y: 2 }, b: null }],
    ['{"a": {"x": 1, "l": [1]}}.deepMerge({"a": {"l": [2]}})', { a: { x: 1, l: [2] } }],
    [
      '[lists.setAtIndex([1, 2], 1, 9), lists.insertAtIndex([1], 1, 9), lists.removeAtIndex([1, 2], 0)]',
      [[1, 9], [1, 9], [2]],
    ],
    ['runtime.newCondition({type: "A", status: "True"})', { type: 'A', status: 'True', reason: '', message: '' }],
    ['runtime.condition({"status": {"conditions": [{"type": "B"}, {"type": "A", "reason": "R"}]}}, "A").reason', 'R'],
    ['runtime.condition({}, "A").status', ''],
  ],
};

describe.each(Object.entries(cases))('the %s library', (_name, table) => {
  it.each(table)('type-checks and gives %s', (source, expected) => {
    const program = environment.compile(source);
    expect(program.check(new Map()).errors).toEqual([]);
    expect(program.evaluate()).toEqual(expected);
  });
});

it.each([
  ['[].min()', 'min of an empty list'],
  ['[1, "a"].sort()', 'cannot order'],
  ['[1].slice(0, 2)', 'cannot slice(0, 2) a list of 1'],
  ['"a".find("(")', 'missing closing )'],
  ['quantity("1.5").asInteger()', 'not a whole number'],
  ['base64.decode("a*==")', 'not valid base64'],
  ['random.seededInt(1, 1, "a")', 'min must be less than max'],
  ['lists.removeAtIndex([1], 1)', 'no index 1 in a list of 1'],
  ['runtime.newCondition({type: "A"})', 'a condition needs a status'],
  ['runtime.newCondition({type: "A", status: "Yes"})', 'must be "True", "False" or "Unknown"'],
  ['runtime.newCondition({type: "A", status: "Y" + "es"})', 'must be "True", "False" or "Unknown"'],
  ['runtime.newCondition({type: "A", status: "True", note: ""})', 'found "note"'],
])('%s fails, and not as missing data', (source, message) => {
  const error = failure(source);
  expect(error.message).toContain(message);
  expect(error.kind).not.toBe('missing');
});

it.each([
  'int',
  'uint',
  'double',
  'bool',
  'timestamp',
  'duration',
  'quantity',
  'url',
  'ip',
  'cidr',
  'semver',
  'json.unmarshal',
])('%s() does not repeat the text that it refuses', (name) => {
  expect(failure(`${name}(password)`, { password: 'hunter2' }).message).not.toContain('hunter');
});
