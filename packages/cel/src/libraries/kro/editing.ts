import { isCelMap, type CelList, type CelMap } from '@bufbuild/cel';
import { types } from '../../typing/type.js';
import { omitted } from '../../values/output.js';
import { listOf, mapOf, opaque, type Value } from '../../values/value.js';
import { func, K, listOfT, method, T, type Library, type Overload } from '../library.js';

const { dyn, int, map } = types;

/** kro's functions that make changed copies of maps and lists, and `omit()`. */
export const editing: Library = (meter) => {
  function merge(left: CelMap, right: CelMap, isDeep: boolean): Value {
    meter.charge(left.size + right.size);
    const kept = Array.from(left, ([key, old]): [Value, Value] => {
      const value = right.get(key);
      if (value === undefined) return [key, old];
      return [key, isDeep && isCelMap(old) && isCelMap(value) ? merge(old, value, true) : value];
    });
    return mapOf([...kept, ...[...right].filter(([key]) => left.get(key) === undefined)]);
  }
  return {
    overloads: [
      ...[map(K, T), map(K, dyn)].flatMap((type) => [
        method('merge', [type, type], type, (left: CelMap, right: CelMap) => merge(left, right, false)),
        method('deepMerge', [type, type], type, (left: CelMap, right: CelMap) => merge(left, right, true)),
      ]),
      splice('lists.setAtIndex', { removes: 1, inserts: true }),
      splice('lists.insertAtIndex', { removes: 0, inserts: true }),
      splice('lists.removeAtIndex', { removes: 1, inserts: false }),
      func('omit', [], dyn, () => opaque(omitted, undefined)),
    ],
  };
};

function splice(name: string, { removes, inserts }: { removes: number; inserts: boolean }): Overload {
  return func(
    name,
    [listOfT, int, ...(inserts ? [T] : [])],
    listOfT,
    (list: CelList, at: bigint, ...added: Value[]) => {
      if (at < 0n || at > list.size - removes) throw new Error(`${name}: no index ${at} in a list of ${list.size}`);
      return listOf([...list].toSpliced(Number(at), removes, ...added));
    },
  );
}
