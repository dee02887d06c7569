import { isCelList, isCelMap, isCelType, isCelUint } from '@bufbuild/cel';
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { describe, expect, it, vi } from 'vitest';
import { CelError, createEnvironment, typed, types } from '../src/index.js';

// The specification compares values with their CEL types, which JSON would lose.
vi.mock('../src/values/output.js', async (original) => ({ ...(await original()), toJson: (value) => value }));

const sections = `basic bindings_ext comparisons conversions encoders_ext fields fp_math integer_math lists logic macros
  macros2 optionals parse string string_ext timestamps`.split(/\s+/);
const environment = createEnvironment();

function casesOf(names) {
  return tests.suites
    .filter(({ name }) => names.includes(name))
    .flatMap((section) =>
      section.suites.flatMap((suite) =>
        suite.tests.map(({ original }) => ({ ...original, id: `${section.name}/${suite.name}/${original.name}` })),
      ),
    )
    .filter((test) => !/TestAllTypes|google\.protobuf\.\w+\{|objectValue/.test(JSON.stringify(test)));
}

function toVariable(value) {
  const [[kind, content]] = Object.entries(value);
  const convert = {
    int64Value: () => BigInt(content),
    uint64Value: () => typed(BigInt(content), types.uint),
    doubleValue: () => typed(Number(content), types.double),
    bytesValue: () => typed(content, types.bytes),
    nullValue: () => null,
    listValue: () => (content.values ?? []).map(toVariable),
    mapValue: () => Object.fromEntries((content.entries ?? []).map((e) => [toVariable(e.key), toVariable(e.value)])),
  }[kind];
  return convert ? convert() : content;
}

const byText = (left, right) => JSON.stringify(left).localeCompare(JSON.stringify(right));

function expected(value) {
  const [[kind, content]] = Object.entries(value);
  if (kind === 'listValue') return [kind, (content.values ?? []).map(expected)];
  if (kind === 'mapValue')
    return [kind, (content.entries ?? []).map((e) => [expected(e.key), expected(e.value)]).sort(byText)];
  return [kind, kind === 'nullValue' ? null : String(kind === 'doubleValue' ? Number(content) : content)];
}

function actual(value) {
  if (value === null) return ['nullValue', null];
  if (isCelList(value)) return ['listValue', Array.from(value, actual)];
  if (isCelMap(value)) return ['mapValue', Array.from(value, (entry) => entry.map(actual)).sort(byText)];
  if (isCelUint(value)) return ['uint64Value', String(value.value)];
  if (isCelType(value)) return ['typeValue', value.name];
  if (value instanceof Uint8Array) return ['bytesValue', Buffer.from(value).toString('base64')];
  const kinds = { bigint: 'int64Value', number: 'doubleValue', string: 'stringValue', boolean: 'boolValue' };
  return [kinds[typeof value], String(value)];
}

function passes(test) {
  const variables = new Map(Object.entries(test.bindings ?? {}).map(([name, { value }]) => [name, toVariable(value)]));
  const wantsError = Boolean(test.evalError ?? test.anyEvalErrors);
  try {
    const result = actual(environment.compile(test.expr).evaluate(variables));
    return !wantsError && JSON.stringify(result) === JSON.stringify(expected(test.value ?? { boolValue: true }));
  } catch (error) {
    if (error instanceof CelError) return wantsError;
    throw error;
  }
}

describe('the CEL specification', () => {
  it('holds in at least 1,385 of the 1,392 cases that need no protobuf message', () => {
    const cases = casesOf(sections);
    const misses = cases.filter((test) => !passes(test)).map(({ id }) => id);
    expect(cases).toHaveLength(1392);
    expect(misses).toEqual([
      // A variable's name has no dots here.
      'fields/qualified_identifier_resolution/qualified_ident',
      'fields/qualified_identifier_resolution/map_field_select',
      'fields/qualified_identifier_resolution/qualified_identifier_resolution_unchecked',
      'fields/qualified_identifier_resolution/ident_with_longest_prefix_check',
      // An optional chain through null is empty, not an error.
      'optionals/optionals/map_null_entry_no_such_key',
    ]);
    expect(cases.length - misses.length).toBeGreaterThanOrEqual(1385);
  });

  it('holds in all 199 cases of the math extension', () => {
    const cases = casesOf(['math_ext']);
    expect(cases).toHaveLength(199);
    expect(cases.filter((test) => !passes(test)).map(({ expr }) => expr)).toEqual([]);
  });

  it('has no case that is meant to type-check and is refused', () => {
    const cases = casesOf([...sections, 'math_ext']).filter(
      (test) => !test.disableCheck && !test.evalError && passes(test),
    );
    const refused = cases.flatMap((test) => {
      const declarations = new Map(Object.keys(test.bindings ?? {}).map((name) => [name, types.dyn]));
      const { errors } = environment.compile(test.expr).check(declarations);
      return errors.map(({ message }) => `${test.expr}: ${message}`);
    });
    expect(cases.length).toBeGreaterThan(1200);
    expect(refused).toEqual([]);
  });
});
