import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { environment, errorOf, evaluate } from '../../test/expressions.js';
import { CelError } from '../index.js';
import { childrenOf } from './ast.js';
import { parse } from './parser.js';

describe('parse', () => {
  it('gives every node the range of its text', () => {
    const source = ' (a.?b + -1) * f(x[?0], {"k": [?y]}) // note';
    const texts = (expr) => [source.slice(expr.start, expr.end), ...childrenOf(expr).flatMap(texts)];
    expect(texts(parse(source))).toEqual([
      '(a.?b + -1) * f(x[?0], {"k": [?y]})',
      'a.?b + -1',
      'a.?b',
      'a',
      '-1',
      'f(x[?0], {"k": [?y]})',
      'x[?0]',
      'x',
      '0',
      '{"k": [?y]}',
      '"k"',
      '[?y]',
      'y',
    ]);
  });

  it.each([
    ['', 'expected a value, found the end of the expression', 1, 1],
    ['a &&\r\n  b c', 'expected an operator, found "c"', 2, 5],
    ['a = 1', 'unexpected character "=". Did you mean "=="?', 1, 3],
    ['a \x1b[31m', 'unexpected character U+001B', 1, 3],
    ['"abc', 'the string has no closing "', 1, 1],
    ['x.matches("\\d")', 'invalid escape: write \\\\ for a backslash, or use a raw string r"..."', 1, 12],
    ['[1 2]', 'expected "," or "]", found "2"', 1, 4],
    ['9223372036854775808', 'the number does not fit in a 64-bit int', 1, 1],
    ['namespace', '"namespace" is a reserved word', 1, 1],
    ['1 + has(a["b"])', 'has takes one field, as in has(a.b); for a key, write "b" in a', 1, 5],
    ['xs.map(x.y, 1)', 'argument 1 of map must be a plain name', 1, 1],
    ['xs.filter(x)', 'filter takes 2 arguments', 1, 1],
  ])('refuses %j with its position', (source, message, line, column) => {
    expect(errorOf(() => environment.compile(source))).toMatchObject({ kind: 'syntax', message, line, column });
  });

  it('takes reserved words and quoted names as fields', () => {
    expect(evaluate('m.namespace + m.`a.b/c-d`', { m: { namespace: 'x', 'a.b/c-d': 'y' } })).toBe('xy');
  });

  it('reads any string back from its JSON form', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (text) => evaluate(JSON.stringify(text)) === text),
      { seed: 1 },
    );
  });

  it('gives arithmetic the precedence that JavaScript does', () => {
    const term = fc.tuple(fc.constantFrom('+', '-', '*'), fc.integer({ min: -9, max: 9 }));
    fc.assert(
      fc.property(fc.array(term, { maxLength: 12 }), (terms) => {
        const products = [1];
        for (const [operator, value] of terms) {
          if (operator === '*') products.push(products.pop() * value);
          else products.push(operator === '+' ? value : -value);
        }
        expect(evaluate(`1 ${terms.flat().join(' ')}`)).toBe(products.reduce((sum, value) => sum + value, 0));
      }),
      { seed: 2 },
    );
  });

  it('throws nothing but a CelError with a range inside the source, whatever the input', () => {
    const pieces = 'a|.b|.?b|[|]|(|)|{|}|:|,|?|1|"s"|-|!|+|&&|==| in |has(|.map(x,|x|.orValue(|null|size('.split('|');
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 7 }), (parts) => {
        const source = parts.join('');
        try {
          const program = environment.compile(source);
          program.check(new Map());
          program.evaluate({ a: { b: [1] } });
          return true;
        } catch (error) {
          return error instanceof CelError && error.range.start >= 0 && error.range.end <= source.length;
        }
      }),
      { seed: 3, numRuns: 5000 },
    );
  });
});
