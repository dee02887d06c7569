import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Findings } from '../definition/findings.js';
import { parseMarkers, ShortSchemaError } from './markers.js';
import { expandShortSchema } from './short-schema.js';
import { violations, withDefaults } from './validate.js';

function expand(spec: Record<string, unknown>, types?: Record<string, unknown>) {
  const findings = new Findings();
  const schema = expandShortSchema({ spec, types }, [], findings);
  return { schema, messages: findings.all.map(({ path, message }) => `${path.join('.')}: ${message}`) };
}

describe('a field', () => {
  it.each([
    ['float | minimum=0.5 maximum=2', { type: 'number', minimum: 0.5, maximum: 2 }],
    ['object', { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }],
    ['map[string][]integer', { type: 'object', additionalProperties: { type: 'array', items: { type: 'integer' } } }],
    [
      'string | default="a \\"b\\" | c" description=plain',
      { type: 'string', default: 'a "b" | c', description: 'plain' },
    ],
    ['string | default = a   enum = "a, b"', { type: 'string', default: 'a', enum: ['a', 'b'] }],
    ['string | default= maxLength=3', { type: 'string', default: '', maxLength: 3 }],
    ['string | default=80', { type: 'string', default: '80' }],
    ['string | pattern="^\\d+ (a|b)$"', { type: 'string', pattern: '^\\d+ (a|b)$' }],
    ['integer | enum="1,2" | default=2', { type: 'integer', enum: [1, 2], default: 2 }],
    ['[]string | default=["a", "b c"] uniqueItems=true', { default: ['a', 'b c'], 'x-kubernetes-list-type': 'set' }],
    ['map[string]string | default={"a": "}"}', { default: { a: '}' } }],
    [
      'string | immutable=true validation="self != \'\'"',
      { 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }, { rule: "self != ''" }] },
    ],
  ])('%s', (text, expected) => {
    const { schema, messages } = expand({ field: text });
    expect(messages).toEqual([]);
    expect(schema.properties?.field).toMatchObject(expected);
  });

  it.each([
    ['int', 'Did you mean "integer"?'],
    ['strnig', 'Did you mean "string"?'],
    ['map[integer]string', 'keys of a map must be strings'],
    ['string required=true', 'Put "|" between'],
    ['string | requried=true', 'Did you mean "required"?'],
    ['string | required', 'has no value'],
    ['string | default=two words', 'in double quotes'],
    ['string | default="open', 'unclosed quote'],
    ['integer | default=1.5', 'default must be an integer'],
    ['integer | minLength=1', 'applies to string fields'],
    ['integer | default=0 minimum=1', 'must be at least 1'],
    ['string | pattern="(?=a)"', 'RE2'],
    ['[]string | default=[a]', 'must be JSON'],
    ['[]string | uniqueItems=true listType=atomic', 'both set and atomic'],
    ['[]string | listType=map', 'needs a listMapKey'],
    [5, 'expected a type'],
    [`${'[]'.repeat(100_000)}string`, 'levels deep'],
  ])('is refused, case %#', (text, message) => {
    expect(expand({ field: text }).messages).toEqual([expect.stringContaining(message)]);
  });
});

describe('an object', () => {
  it('defaults to {} if that lets defaults below it apply, and it requires nothing', () => {
    const { schema } = expand({
      a: { b: { c: 'integer | default=1' } },
      d: { e: 'integer | default=1', f: 'string | required=true' },
      g: { h: 'string' },
    });
    expect(withDefaults(undefined, schema)).toEqual({ a: { b: { c: 1 } } });
    expect([...violations({ d: {} }, schema)]).toMatchObject([{ path: ['d', 'f'], message: 'is required' }]);
  });

  it('takes any name for a field', () => {
    const { schema } = expand(JSON.parse('{"__proto__": "integer | default=1", "constructor": "string"}'));
    expect(JSON.stringify(withDefaults({}, schema))).toBe('{"__proto__":1}');
  });
});

describe('named types', () => {
  it('use each other in any order, and take markers at each use', () => {
    const types = { Port: { name: 'Name', number: 'integer' }, Name: 'string | required=true' };
    const { schema, messages } = expand(
      { ports: '[]Port | listType=map listMapKey=name', a: 'Name | maxLength=3', b: 'Name' },
      types,
    );
    expect(messages).toEqual([]);
    expect(schema).toMatchObject({
      required: ['a', 'b'],
      properties: { ports: { items: { required: ['name'] }, 'x-kubernetes-list-map-keys': ['name'] } },
    });
    expect(schema.properties?.b).toEqual({ type: 'string' });
  });

  it('cannot form a cycle, or multiply without end', () => {
    expect(expand({ a: 'A' }, { A: { b: '[]B' }, B: { a: 'A' } }).messages).toEqual([
      expect.stringContaining('A → B → A'),
    ]);
    const doubling = Object.fromEntries(
      Array.from({ length: 30 }, (_, i) => [`T${i}`, i ? { a: `T${i - 1}`, b: `T${i - 1}` } : 'string']),
    );
    expect(expand({ a: 'T29' }, doubling).messages[0]).toContain('more than 20000 fields');
  });
});

describe('markers', () => {
  it('give back any quoted text', () => {
    const property = fc.property(fc.string(), fc.string(), (a, b) => {
      const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;
      expect(parseMarkers(`default=${quoted(a)} description = ${quoted(b)}`).map(({ value }) => value)).toEqual([a, b]);
    });
    fc.assert(property, { seed: 1 });
  });

  it('are parsed or refused, whatever the text', () => {
    const text = fc.string({ unit: fc.constantFrom('default', '=', ' ', '"', '\\', '[', '}', '|', 'a') });
    const property = fc.property(text, (markers) => {
      try {
        return Array.isArray(parseMarkers(markers));
      } catch (error) {
        return error instanceof ShortSchemaError;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
