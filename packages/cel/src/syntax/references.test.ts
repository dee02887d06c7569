import { describe, expect, it } from 'vitest';
import { environment } from '../../test/expressions.js';

/** Each reference, with `?` before the steps that may be absent. */
function references(source) {
  return environment
    .compile(source)
    .references.map(({ variable, path, required }) =>
      [variable, ...path.map((step, index) => (index < required ? step : `?${step}`))].join('.'),
    );
}

describe('references', () => {
  it.each([
    ['a.b["c"][0].d', ['a.b.c.0.d']],
    ['a.b[i.j].c', ['a.b', 'i.j']],
    ['a.b.?c.d.orValue(e)', ['a.b.?c.?d', 'e']],
    ['has(a.b.c)', ['a.b.?c']],
    ['has(a.b) && a.b.c > 1', ['a.?b', 'a.?b.?c']],
    ['has(a.b) || a.b > 1', ['a.?b', 'a.b']],
    ['!has(a.b) || a.b > 1', ['a.?b', 'a.?b']],
    ['has(a.b) ? a.b : a.b', ['a.?b', 'a.?b', 'a.b']],
    ['has(a.b) && a.c', ['a.?b', 'a.c']],
    ['[has(a.b) && a.b, a.b]', ['a.?b', 'a.?b', 'a.b']],
    ['a.?b.hasValue() ? a.b : 0', ['a.?b', 'a.?b']],
    ['xs.map(x, x.a + y) + [x]', ['xs', 'y', 'x']],
    ['x.all(x, v, x < v)', ['x']],
    ['cel.bind(a, a.b, a.c)', ['a.b']],
    ['lists.range(n).size() + lists.size', ['n', 'lists.size']],
    ['type(a) == string || type(a) == google.protobuf.Duration', ['a', 'a']],
    ['size(list) > 0 && type == "Opaque"', ['list', 'type']],
    ['runtime.newCondition({type: "A", status: db.ready})', ['db.ready']],
  ])('of %s', (source, expected) => {
    expect(references(source)).toEqual(expected);
  });

  it('say where they are and whether they are optional', () => {
    expect(environment.compile('1 + a.?b').references).toEqual([
      { variable: 'a', path: ['b'], optional: true, required: 0, range: { start: 4, end: 8 } },
    ]);
  });
});
