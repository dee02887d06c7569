import { celType, celUint, objectType } from '@bufbuild/cel';
import { types } from '../typing/type.js';
import { durationOf, formatSeconds, formatTimestamp, nanosOf } from '../values/time.js';
import { parseDuration, parseTimestamp, timestampOf } from '../values/time.js';
import { isOptional, Opaque, type Time, type Value } from '../values/value.js';
import { checkedInt, flatRate, func, numberTypes, type Library } from './library.js';

const { bool, bytes, double, duration, dyn, int, string, timestamp, uint } = types;

/** CEL's type conversions. Those from strings are Go's, which are stricter than JavaScript's. */
export const conversions: Library = () => ({
  overloads: [
    ...[...numberTypes, timestamp].map((from) => func('int', [from], int)),
    func('int', [duration], int, nanosOf),
    func('int', [string], int, (text: string) => checkedInt(parseWhole(text, /^[+-]?\d+$/, 'an int'))),
    ...numberTypes.map((from) => func('uint', [from], uint)),
    func('uint', [string], uint, (text: string) => {
      const value = parseWhole(text, /^\d+$/, 'a uint');
      if (BigInt.asUintN(64, value) !== value) throw new Error('uint overflow');
      return celUint(value);
    }),
    ...numberTypes.map((from) => func('double', [from], double)),
    func('double', [string], double, parseDouble),
    func('bool', [bool], bool),
    func('bool', [string], bool, (text: string) => {
      if (/^(?:1|t|T|true|True|TRUE)$/.test(text)) return true;
      if (/^(?:0|f|F|false|False|FALSE)$/.test(text)) return false;
      throw new Error('the string is not a bool');
    }),
    ...[bytes, string].map((from) => func('bytes', [from], bytes)),
    ...[string, bool, int, uint].map((from) => func('string', [from], string)),
    func('string', [bytes], string, (value: Uint8Array) =>
      new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(value),
    ),
    func('string', [double], string, formatDouble),
    func('string', [timestamp], string, (time: Time) => formatTimestamp(time, 'nanoseconds')),
    func('string', [duration], string, formatSeconds),
    func('timestamp', [timestamp], timestamp),
    func('timestamp', [string], timestamp, parseTimestamp),
    func('timestamp', [int], timestamp, (seconds: bigint) => timestampOf(seconds)),
    func('duration', [duration], duration),
    func('duration', [string], duration, (text: string) => parseDuration(text)),
    func('duration', [int], duration, durationOf),
    flatRate(func('dyn', [dyn], dyn)),
    flatRate(func('type', [dyn], { kind: 'type' }, typeOf)),
  ],
});

function typeOf(value: Value): Value {
  if (isOptional(value)) return objectType('optional_type');
  return value instanceof Opaque ? objectType(value.typeName) : celType(value);
}

// Messages leave the text out: it may come from a Secret, and they end up in status and events.
function parseWhole(text: string, pattern: RegExp, name: string): bigint {
  if (!pattern.test(text)) throw new Error(`the string is not ${name}`);
  if (!Number.isFinite(Number(text))) throw new Error(`the number is too large for ${name}`);
  return BigInt(text);
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (!/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) throw new Error('the string is not a double');
  if (!Number.isFinite(Number(text))) throw new Error('the number is too large for a double');
  return Number(text);
}

/** Go's `%g`, as cel-go has it: a million is `1e+06`. */
function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : `${value > 0 ? '+' : '-'}Inf`;
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const size = Math.abs(value);
  return size >= 1e-4 && size < 1e6 ? String(value) : padExponent(value.toExponential());
}

/** Go writes at least two digits in an exponent. */
export function padExponent(text: string): string {
  return text.replace(/(?<=e[+-])\d$/, '0$&');
}
