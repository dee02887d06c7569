import { celUint, type CelList, type CelMap, type CelUint } from '@bufbuild/cel';
import { types } from '../typing/type.js';
import { compareStrings, equals } from '../values/compare.js';
import { listOf, type MapKey, type Value } from '../values/value.js';
import { flatRate, func, K, listOfT, method, numberTypes, orderedTypes, T, type Library } from './library.js';

const { bool, bytes, double, duration, int, string, timestamp, uint } = types;

const relations: Record<string, (order: number) => boolean> = {
  '_<_': (order) => order < 0,
  '_<=_': (order) => order <= 0,
  '_>_': (order) => order > 0,
  '_>=_': (order) => order >= 0,
};

/** CEL's operators, and its standard functions on strings and containers. */
export const operators: Library = (meter) => ({
  overloads: [
    func('!_', [bool], bool, (value: boolean) => !value),
    func('-_', [int], int),
    func('-_', [double], double),
    flatRate(func('_==_', [T, T], bool, (left: Value, right: Value) => equals(left, right, meter))),
    flatRate(func('_!=_', [T, T], bool, (left: Value, right: Value) => !equals(left, right, meter))),
    ...Object.entries(relations).flatMap(([name, holds]) => [
      func(name, [string, string], bool, (left: string, right: string) => holds(compareStrings(left, right))),
      ...numberTypes.flatMap((left) => numberTypes.map((right) => func(name, [left, right], bool))),
      ...orderedTypes
        .filter((type) => type !== string && !numberTypes.some((number) => number === type))
        .map((type) => func(name, [type, type], bool)),
    ]),

    // Joining strings copies nothing, and a template of many parts would otherwise pay for its head each time.
    flatRate(
      func('_+_', [string, string], string, (left: string, right: string) => {
        meter.chargeText(right.length);
        return left + right;
      }),
    ),
    // The built-in one nests its operands, and reading a long chain of them overflows the stack.
    func('_+_', [listOfT, listOfT], listOfT, (left: CelList, right: CelList) => listOf([...left, ...right])),
    ...[...numberTypes, bytes, duration].map((type) => func('_+_', [type, type], type)),
    func('_+_', [timestamp, duration], timestamp),
    func('_+_', [duration, timestamp], timestamp),
    ...[...numberTypes, duration].map((type) => func('_-_', [type, type], type)),
    func('_-_', [timestamp, timestamp], duration),
    func('_-_', [timestamp, duration], timestamp),
    ...numberTypes.map((type) => func('_*_', [type, type], type)),
    ...[int, double].map((type) => func('_/_', [type, type], type)),
    // The built-in one refuses a quotient above the largest int.
    func('_/_', [uint, uint], uint, (left: CelUint, right: CelUint) => {
      if (right.value === 0n) throw new Error('uint divide by zero');
      return celUint(left.value / right.value);
    }),
    ...[int, uint].map((type) => func('_%_', [type, type], type)),

    flatRate(
      func('@in', [T, listOfT], bool, (wanted: Value, list: CelList) => {
        for (const item of list) if (equals(wanted, item, meter)) return true;
        return false;
      }),
    ),
    // The built-in one overlooks a key that holds null.
    flatRate(func('@in', [K, types.map(K, T)], bool, (key: MapKey, map: CelMap) => map.get(key) !== undefined)),
    ...[func, method].flatMap((define) => [
      define('size', [string], int),
      ...[bytes, listOfT, types.map(K, T)].map((type) => flatRate(define('size', [type], int))),
    ]),
    ...['contains', 'startsWith', 'endsWith'].map((name) => method(name, [string, string], bool)),
  ],
});
