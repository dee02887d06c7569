import fc from 'fast-check';
import { expect, it } from 'vitest';
import { NestedExpressionError, scan } from './scan.js';

it.each([
  ['a-${b}-${c}', [{ text: 'a-' }, { source: 'b' }, { text: '-' }, { source: 'c' }]],
  ['${{"a": {"b": "}"}}}', [{ source: '{"a": {"b": "}"}}' }]],
  ['${"${VAR}"}', [{ source: '"${VAR}"' }]],
  ['${"\\"}"}', [{ source: '"\\"}"' }]],
  ["${'}\"'}", [{ source: "'}\"'" }]],
  ["${a // it's fine\n}", [{ source: "a // it's fine\n" }]],
  ['$(cmd) $VAR ${open', [{ text: '$(cmd) $VAR ${open' }]],
])('splits %s', (text, segments) => {
  expect(scan(text)).toEqual(segments);
});

it('refuses one expression inside another', () => {
  expect(() => scan('${a + ${b}}')).toThrow(NestedExpressionError);
});

it('loses no character', () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom('${', '}', '{', '"', "'", '\\', 'a') }), (text) => {
    try {
      return (
        scan(text)
          .map((part) => ('text' in part ? part.text : `\${${part.source}}`))
          .join('') === text
      );
    } catch (error) {
      return error instanceof NestedExpressionError;
    }
  });
  expect(fc.check(property, { seed: 1, numRuns: 2000 }).counterexample).toBeNull();
});
