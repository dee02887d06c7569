import { expect, it } from 'vitest';
import { Findings } from '../definition/findings.js';
import { breakingChanges } from './breaking.js';
import { expandShortSchema } from './short-schema.js';

function changes(before: unknown, after: unknown) {
  const [a, b] = [before, after].map((f) => expandShortSchema({ spec: f ? { f } : {} }, [], new Findings()));
  return breakingChanges(a!, b!).map(({ path, message }) => `${path.join('.')} ${message}`);
}

it.each([
  ['string', undefined, 'f is removed'],
  [{ a: 'string', b: 'string' }, { a: 'string' }, 'f.b is removed'],
  ['[]string', '[]integer', 'f.* changes its type from string to integer'],
  ['map[string]string', 'map[string]boolean', 'f.* changes its type from string to boolean'],
  [undefined, 'string | required=true', 'f is now required, and has no default'],
  ['string | required=true default=a', 'string | required=true', 'f is required, and loses its default'],
  ['string | enum="a,b"', 'string | enum="a,c"', 'f no longer allows b'],
  ['string', 'string | enum="a"', 'f is now limited to an enum'],
  ['string', 'string | pattern=a', 'f gains a pattern'],
  ['string | pattern=a', 'string | pattern=b', 'f changes its pattern'],
  ['integer', 'integer | minimum=-5', 'f raises its minimum to -5'],
  ['string | maxLength=5', 'string | maxLength=4', 'f lowers its maxLength to 4'],
  ['object', { a: 'string' }, 'f no longer takes any key'],
])('%j to %j breaks instances', (before, after, message) => {
  expect(changes(before, after)).toEqual([message]);
});

it.each([
  [undefined, 'string'],
  [undefined, 'string | required=true default=a'],
  [undefined, { a: 'string | required=true' }],
  ['string | required=true pattern=a enum="a" maxLength=1', 'string'],
  ['string | default=a', 'string | description=b'],
  ['string | enum="a"', 'string | enum="b,a"'],
  ['[]string', '[]string | minItems=0'],
  [{ a: 'string' }, 'object'],
])('%j to %j is safe', (before, after) => {
  expect(changes(before, after)).toEqual([]);
});
