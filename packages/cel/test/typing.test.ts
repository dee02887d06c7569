import { describe, expect, it, vi } from 'vitest';
import { explainMismatch, formatType, schemaFromType, typeFromSchema, types } from '../src/index.js';
import { environment } from './expressions.js';

const [string, integer] = [{ type: 'string' }, { type: 'integer' }];
const object = (properties) => ({ type: 'object', properties });
const array = (items) => ({ type: 'array', items });
const open = { 'x-kubernetes-preserve-unknown-fields': true };
const definitions = {
  Port: object({ name: string, port: integer }),
  Tree: object({ name: string, children: array({ $ref: 'Tree' }) }),
  Loop: { $ref: 'Loop' },
  Quantity: { oneOf: [string, { type: 'number' }] },
};
const resolve = (ref) => definitions[ref];
const typeOf = (schema) => typeFromSchema(schema, resolve);
const app = object({
  name: string,
  replicas: integer,
  created: { type: 'string', format: 'date-time' },
  ports: array({ allOf: [{ $ref: 'Port' }] }),
  labels: { type: 'object', additionalProperties: string },
  target: { 'x-kubernetes-int-or-string': true },
  memory: { $ref: 'Quantity' },
  values: { ...object({ known: integer }), ...open },
  tree: { $ref: 'Tree' },
  loop: { $ref: 'Loop' },
  lost: { $ref: 'Nowhere' },
  both: { allOf: [{ $ref: 'Port' }, object({ extra: string })] },
  embedded: { ...object({ spec: string }), 'x-kubernetes-embedded-resource': true },
  'max-size': integer,
});
const declarations = new Map([
  ['app', typeOf(app)],
  ['any', types.dyn],
]);
const check = (source) => environment.compile(source).check(declarations);

describe('the type checker', () => {
  it.each([
    ['app.ports[0].port + 1', 'int'],
    ['app["name"] + any', 'string'],
    ['app.created - app.created', 'duration'],
    ['app.?ports[0].name', 'optional(string)'],
    ['app.labels[?"a"].orValue("")', 'string'],
    ['app.?ports.orValue([])', 'list(object{name, port})'],
    ['app.?tree.orValue({}).name', 'string'],
    ['app.tree.children[0].children[0].name', 'string'],
    ['[app.values.known, app.both.port, app.max__dash__size]', 'list(int)'],
    ['[app.both.extra, app.embedded.kind]', 'list(string)'],
    ['[app.values.other.deep, app.loop.a, app.lost.a]', 'list(dyn)'],
    ['app.replicas > 0.5 ? app.target : app.memory', 'int or string'],
    ['app.replicas == 1.0 ? app.name : null', 'string'],
    ['true ? app.name : omit()', 'dyn'],
    ['app.ports.filter(p, p.port > 1).sortBy(p, p.name).map(p, p.port).sum()', 'int'],
    ['app.ports.transformMapEntry(i, p, {p.name: i})', 'map(string, int)'],
    ['app.labels.merge({"a": "b"})', 'map(string, string)'],
    ['app.labels.merge({"a": 1})', 'map(string, dyn)'],
    ['app.ports + [{"name": "a"}]', 'list(map(string, dyn))'],
    ['"known" in app.values && size(app.values) > 0', 'bool'],
    ['cel.bind(app, 1, app)', 'int'],
    ['app.?name.optMap(n, size(n))', 'optional(int)'],
    ['any.sort()', 'list(dyn)'],
    ['any + any', 'dyn'],
    ['[]', 'list(dyn)'],
    ['[runtime.condition(app, "Ready")]', 'list(kro.run.Condition)'],
  ])('gives %s the type %s', (source, expected) => {
    const { type, errors } = check(source);
    expect(errors).toEqual([]);
    expect(formatType(type)).toBe(expected);
  });

  it.each([
    ['app.ports[0].prot + 1', 'no field "prot" in app.ports[0]. Did you mean "port"?', 14],
    ['has(app.nmae)', 'no field "nmae" in app. Did you mean "name"?', 9],
    ['app.?tree.nam.orValue("")', 'no field "nam" in app.?tree. Did you mean "name"?', 11],
    ['app.ports.map(p, p["Name"])', 'no field "Name" in p. Did you mean "name"?', 20],
    ['app.constructor', 'no field "constructor" in app', 5],
    ['apq.name', 'no variable "apq". Did you mean "app"?', 1],
    ['app.ports.name', 'no field "name" in app.ports, which is list(object{name, port})', 11],
    ['json.marshall(app)', 'no function "json.marshall". Did you mean "json.marshal"?', 1],
    ['app.ports.exist(1)', 'no function "exist". Did you mean "exists"?', 1],
    ['app.name + app.replicas', 'no such overload: string + int; convert the other side with string()', 1],
    ['app.?name == "a"', 'no such overload: optional(string) == string; unwrap the optional with orValue()', 1],
    ['app.replicas == "1"', 'no such overload: int == string', 1],
    ['base64.encode("a")', 'no such overload: base64.encode(string); there is base64.encode(bytes)', 1],
    ['true && app.name', 'a condition must be bool, but app.name is string', 9],
    ['true ? 1 : "a"', 'the branches of "?" must have one type, not int and string', 1],
    [
      'runtime.condition(app, "A").staus',
      'no field "staus" in runtime.condition(app, "A"). Did you mean "status"?',
      29,
    ],
  ])('refuses %s', (source, message, column) => {
    expect(check(source).errors.map((error) => [error.kind, error.message, error.column])).toEqual([
      ['type', message, column],
    ]);
  });

  it('reports every mistake, in source order', () => {
    expect(check('[app.nme, ap.name, app.replica]').errors.map((error) => error.suggestion)).toEqual([
      'name',
      'app',
      'replicas',
    ]);
  });

  it('looks up only the variables and references that an expression reads', () => {
    const lookUp = vi.fn(resolve);
    const all = new Map(Array.from({ length: 500 }, (_, index) => [`r${index}`, typeFromSchema({ ...app }, lookUp)]));
    const watched = { get: vi.fn((name) => all.get(name)), keys: vi.fn() };
    for (const name of all.keys()) {
      expect(environment.compile(`${name}.tree.name`).check(watched).type).toBe(types.string);
    }
    expect([watched.get, watched.keys, lookUp].map((spy) => spy.mock.calls.length)).toEqual([500, 0, 1]);
  });
});

describe('explainMismatch', () => {
  const explain = (source, target) => explainMismatch(check(source).type, typeOf(target));

  it.each([
    ['app.ports[0]', object({ name: string, port: integer, more: string })],
    ['app.ports[0]', { type: 'object', ...open }],
    ['app.tree', object({ name: string, children: array({ $ref: 'Tree' }) })],
    ['{"name": "a"}', definitions.Port],
    ['app.embedded.metadata', { type: 'object', additionalProperties: string }],
    ['app.?name', string],
    ['app.created', string],
    ['app.replicas', { type: 'number' }],
    ['app.replicas', { 'x-kubernetes-int-or-string': true }],
    ['app.target', integer],
    ['[]', array(string)],
    ['null', string],
  ])('lets %s fill %j', (source, target) => {
    expect(explain(source, target)).toBeUndefined();
  });

  it.each([
    ['app.replicas', string, 'expected string, found int'],
    ['0.5', integer, 'expected int, found double'],
    ['true', { 'x-kubernetes-int-or-string': true }, 'expected int or string, found bool'],
    ['app.ports[0]', object({ name: string, ports: integer }), 'the target has no field "port". Did you mean "ports"?'],
    ['app.ports', array({ type: 'object', additionalProperties: string }), 'in [*].port: expected string, found int'],
    ['{"a": true}', definitions.Port, 'expected object{name, port}, found map(string, bool)'],
  ])('keeps %s from filling %j', (source, target, message) => {
    expect(explain(source, target)).toBe(message);
  });

  it('compares two recursive types', () => {
    const other = typeFromSchema({ $ref: 'Tree' }, (ref) => definitions[ref]);
    expect(explainMismatch(typeOf({ $ref: 'Tree' }), other)).toBeUndefined();
  });
});

describe('schemaFromType', () => {
  it.each([
    ['app.?ports', array(definitions.Port)],
    ['app.labels', app.properties.labels],
    ['app.created', app.properties.created],
    ['app.target', app.properties.target],
    ['app.values', app.properties.values],
    ['app.tree', object({ name: string, children: array({ type: 'object', ...open }) })],
    ['{"a": 1, "b": "c"}', { type: 'object', ...open }],
    ['any', open],
  ])('describes %s', (source, schema) => {
    expect(schemaFromType(check(source).type)).toEqual(schema);
  });
});
