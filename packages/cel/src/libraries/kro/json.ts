import { types } from '../../typing/type.js';
import { compareStrings } from '../../values/compare.js';
import type { Meter } from '../../values/meter.js';
import { toExactJson, type ExactJson, type Json } from '../../values/output.js';
import { listOf, mapOf, type Value } from '../../values/value.js';
import { func, type Library } from '../library.js';

/** kro's `json.*`, which is Go's `encoding/json`. */
export const json: Library = (meter) => ({
  overloads: [
    func('json.marshal', [types.dyn], types.string, (value: Value) => marshal(toExactJson(value, meter) ?? null)),
    func('json.unmarshal', [types.string], types.dyn, (text: string) => withDoubles(parseJson(text), meter)),
  ],
});

function marshal(value: ExactJson): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'string') {
    return JSON.stringify(value).replace(
      /[<>&\u2028\u2029]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  }
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(marshal).join(',')}]`;
  const entries = Object.entries(value).sort(([left], [right]) => compareStrings(left, right));
  return `{${entries.map(([key, item]) => `${marshal(key)}:${marshal(item)}`).join(',')}}`;
}

function parseJson(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch (error) {
    // The parser's message quotes the text, which may come from a Secret.
    const position = / at position \d+/.exec(String(error))?.[0] ?? '';
    throw new Error(`json.unmarshal: the string is not valid JSON${position}`, { cause: error });
  }
}

function withDoubles(value: Json, meter: Meter): Value {
  meter.charge(1);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return listOf(value.map((item) => withDoubles(item, meter)));
  return mapOf(Object.entries(value).map(([key, item]) => [key, withDoubles(item, meter)] as const));
}
