import { celUint, type CelList, type CelUint } from '@bufbuild/cel';
import type { MacroDefinition } from '../syntax/expand.js';
import { types } from '../typing/type.js';
import { compare } from '../values/compare.js';
import { kindOf, numeric, type Value } from '../values/value.js';
import { checkedInt, func, numberTypes, type Library, type Overload } from './library.js';

const { bool, double, int, uint } = types;

const roundings: Record<string, (value: number) => number> = {
  ceil: Math.ceil,
  floor: Math.floor,
  trunc: Math.trunc,
  round: (value) => Math.sign(value) * Math.round(Math.abs(value)),
};
const bitwise: Record<string, (left: bigint, right: bigint) => bigint> = {
  bitAnd: (left, right) => left & right,
  bitOr: (left, right) => left | right,
  bitXor: (left, right) => left ^ right,
};
// Both shifts fill with zeros, so an int is shifted as its 64 bits.
const shifts: Record<string, (bits: bigint, by: bigint) => bigint> = {
  bitShiftLeft: (bits, by) => bits << by,
  bitShiftRight: (bits, by) => bits >> by,
};

/** cel-go's math extension. */
export const math: Library = () => ({
  macros: [gatherArguments('math.greatest'), gatherArguments('math.least')],
  overloads: [
    ...extreme('math.greatest', 1),
    ...extreme('math.least', -1),
    ...Object.entries(roundings).map(([name, round]) => func(`math.${name}`, [double], double, round)),
    func('math.isInf', [double], bool, (value: number) => Math.abs(value) === Infinity),
    func('math.isNaN', [double], bool, Number.isNaN),
    func('math.isFinite', [double], bool, Number.isFinite),
    func('math.abs', [int], int, (value: bigint) => checkedInt(value < 0n ? -value : value)),
    func('math.abs', [uint], uint, (value: CelUint) => value),
    func('math.abs', [double], double, Math.abs),
    func('math.sign', [int], int, (value: bigint) => BigInt(Math.sign(Number(value)))),
    func('math.sign', [uint], uint, ({ value }: CelUint) => celUint(BigInt(value > 0n))),
    func('math.sign', [double], double, Math.sign),
    ...numberTypes.map((type) => func('math.sqrt', [type], double, (x: Value) => Math.sqrt(Number(numeric(x))))),
    func('math.bitNot', [int], int, (value: bigint) => ~value),
    func('math.bitNot', [uint], uint, ({ value }: CelUint) => celUint(BigInt.asUintN(64, ~value))),
    ...Object.entries(bitwise).flatMap(([name, combine]) => [
      func(`math.${name}`, [int, int], int, combine),
      func(`math.${name}`, [uint, uint], uint, (a: CelUint, b: CelUint) => celUint(combine(a.value, b.value))),
    ]),
    ...Object.entries(shifts).flatMap(([name, move]) => {
      const shift = (value: bigint, by: bigint): bigint => {
        if (by < 0n) throw new Error(`math.${name} by a negative offset: ${by}`);
        return by >= 64n ? 0n : BigInt.asUintN(64, move(BigInt.asUintN(64, value), by));
      };
      return [
        func(`math.${name}`, [int, int], int, (value: bigint, by: bigint) => BigInt.asIntN(64, shift(value, by))),
        func(`math.${name}`, [uint, int], uint, ({ value }: CelUint, by: bigint) => celUint(shift(value, by))),
      ];
    }),
  ],
});

/** Turns `f(a, b, c)` into `f([a, b, c])`. */
function gatherArguments(name: string): MacroDefinition {
  return {
    name,
    expand(call) {
      if (call.args.length < 2) return undefined;
      const items = call.args.map((value) => ({ value, optional: false }));
      return { ...call, args: [{ kind: 'list', items, start: call.start, end: call.end }] };
    },
  };
}

function extreme(name: string, sign: number): Overload[] {
  const pick = (list: CelList): Value => {
    const items = [...list];
    const other = items.find((item) => numeric(item) === undefined);
    if (other !== undefined) throw new Error(`${name} takes numbers, and found ${kindOf(other)}`);
    if (items.length === 0) throw new Error(`${name} of an empty list`);
    return items.reduce((best, item) => (compare(item, best) === sign ? item : best));
  };
  return numberTypes.flatMap((type) => [
    func(name, [type], type, (value: Value) => value),
    func(name, [types.list(type)], type, pick),
  ]);
}
