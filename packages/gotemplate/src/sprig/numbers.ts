import { Failure } from '../error.js';
import { show } from '../format/print.js';
import { callable, variadic, type Callable, type Functions } from '../functions/callable.js';
import type { Budget } from '../limits.js';
import { readFloat } from '../syntax/literals.js';
import { fitsInt, int64, integerOf, type List, type Value } from '../values/value.js';

const LARGEST = 2n ** 63n - 1n;

/** Sprig's conversion: what is not a whole decimal number, `"1.5"` and `"1Gi"` included, is 0. */
export function toInteger(value: Value): bigint {
  let result = integerOf(value) ?? (value === true ? 1n : 0n);
  if (typeof value === 'string' && /^[+-]?\d{1,100}$/.test(value)) result = BigInt(value);
  if (typeof value === 'number' && Number.isFinite(value)) result = BigInt(Math.trunc(value));
  return fitsInt(result) ? result : 0n;
}

function toFloat(value: Value): number {
  if (typeof value !== 'string') return typeof value === 'number' ? value : Number(toInteger(value));
  if (/^[+-]?inf(?:inity)?$/i.test(value)) return value[0] === '-' ? -Infinity : Infinity;
  return /^nan$/i.test(value) ? NaN : (readFloat(value) ?? 0);
}

function sequence(start: number, stop: number, step: number, budget: Budget): List {
  const length = step === 0 ? 0 : Math.max(Math.ceil((stop - start) / step), 0);
  budget.allowList(length);
  return Object.assign(
    Array.from({ length }, (_, index): Value => BigInt(start + index * step)),
    { goType: '[]int' as const },
  );
}

const fold = (combine: (a: bigint, b: bigint) => bigint): Callable =>
  variadic(['any'], 'any', (first, rest) =>
    int64(rest.map(toInteger).reduce((a, b) => BigInt.asIntN(64, combine(a, b)), toInteger(first))),
  );

const division = (divide: (a: bigint, b: bigint) => bigint): Callable =>
  callable(['any', 'any'], (a, b) => {
    if (toInteger(b) === 0n) throw new Failure('integer divide by zero');
    return int64(divide(toInteger(a), toInteger(b)));
  });

const max = fold((a, b) => (a > b ? a : b));

export const numberFunctions: Functions = {
  int: callable(['any'], toInteger),
  int64: callable(['any'], (value) => int64(toInteger(value))),
  float64: callable(['any'], toFloat),
  atoi: callable(['string'], (text) => {
    const value = /^[+-]?\d{1,100}$/.test(text) ? BigInt(text) : 0n;
    return fitsInt(value) ? value : value < 0n ? -LARGEST - 1n : LARGEST;
  }),
  toDecimal: callable(['any'], (value, { budget }) => {
    const [, sign, digits] = /^([+-]?)([0-7]{1,100})$/.exec(show(value, budget)) ?? [];
    const result = digits ? BigInt(`0o${digits}`) * (sign === '-' ? -1n : 1n) : 0n;
    return int64(fitsInt(result) ? result : 0n);
  }),
  add: variadic([], 'any', (values) => int64(values.map(toInteger).reduce((a, b) => a + b, 0n))),
  add1: callable(['any'], (value) => int64(toInteger(value) + 1n)),
  sub: callable(['any', 'any'], (a, b) => int64(toInteger(a) - toInteger(b))),
  mul: fold((a, b) => a * b),
  div: division((a, b) => a / b),
  mod: division((a, b) => a % b),
  max,
  biggest: max,
  min: fold((a, b) => (a < b ? a : b)),
  floor: callable(['any'], (value) => Math.floor(toFloat(value))),
  ceil: callable(['any'], (value) => Math.ceil(toFloat(value))),
  round: variadic(['any', 'int'], 'float64', (value, places, [threshold = 0.5]) => {
    const scale = Number(`1e${places}`);
    const scaled = toFloat(value) * scale;
    return (scaled % 1 >= threshold ? Math.ceil(scaled) : Math.floor(scaled)) / scale;
  }),
  until: callable(['int'], (count, { budget }) => sequence(0, count, count < 0 ? -1 : 1, budget)),
  untilStep: callable(['int', 'int', 'int'], (start, stop, step, { budget }) => sequence(start, stop, step, budget)),
};
