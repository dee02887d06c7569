import { isCelList, isCelMap, type CelList } from '@bufbuild/cel';
import { types } from '../typing/type.js';
import { nanosOf } from '../values/time.js';
import { isOptional, kindOf, listOf, numeric, optionalOf } from '../values/value.js';
import type { Optional, Time, Value } from '../values/value.js';
import { flatRate, func, listOfT, method, T, type Library } from './library.js';

const optionalT = types.optional(T);

/** Optional values. `or` and `orValue` are only declared here: they are lazy, so lowering builds them. */
export const optionals: Library = () => ({
  overloads: [
    ...[
      func('optional.of', [T], optionalT, optionalOf),
      func('optional.ofNonZeroValue', [T], optionalT, (value: Value) => optionalOf(isZero(value) ? undefined : value)),
      func('optional.none', [], optionalT, () => optionalOf(undefined)),
      method('hasValue', [optionalT], types.bool, ({ payload }: Optional) => payload !== undefined),
      method('value', [optionalT], T, ({ payload }: Optional) => {
        if (payload === undefined) throw new Error('value() of an empty optional: use orValue() or test hasValue()');
        return payload;
      }),
      method('or', [optionalT, optionalT], optionalT),
      method('orValue', [optionalT, T], T),
      method('first', [listOfT], optionalT, (list: CelList) => optionalOf(list.get(0))),
      method('last', [listOfT], optionalT, (list: CelList) => optionalOf(list.get(list.size - 1))),
    ].map(flatRate),
    func('optional.unwrap', [types.list(optionalT)], listOfT, presentValues),
    method('unwrapOpt', [types.list(optionalT)], listOfT, presentValues),
  ],
});

/** What an optional holds. Throws for any other value. */
export function contentOf(value: Value): Value | undefined {
  if (!isOptional(value)) throw new Error(`expected an optional, found ${kindOf(value)}`);
  return value.payload;
}

function presentValues(list: CelList): Value {
  return listOf(Array.from(list, contentOf).filter((value) => value !== undefined));
}

function isZero(value: Value): boolean {
  if (isCelList(value) || isCelMap(value)) return value.size === 0;
  if (value instanceof Uint8Array) return value.length === 0;
  if (kindOf(value) === 'duration') return nanosOf(value as Time) === 0n;
  if (kindOf(value) === 'timestamp') return nanosOf(value as Time) === -62_135_596_800_000_000_000n;
  return value === null || value === false || value === '' || Number(numeric(value)) === 0;
}
