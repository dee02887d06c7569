import { isCelList, isCelMap, type CelMap } from '@bufbuild/cel';
import { literalString, stringLiteral, type Expr } from '../../syntax/ast.js';
import type { MacroDefinition } from '../../syntax/expand.js';
import { conditionFields, types } from '../../typing/type.js';
import { kindOf, mapOf, type Value } from '../../values/value.js';
import { flatRate, func, type Library } from '../library.js';

const { condition, dyn, string } = types;
const statuses = ['True', 'False', 'Unknown'];
const statusRule = 'the status of a condition must be "True", "False" or "Unknown"';

/** kro's `runtime.*`. A condition is a map that always has its four strings. */
export const conditions: Library = (meter) => ({
  macros: [quoteKeys],
  overloads: [
    func('runtime.newCondition', [types.map(string, string)], condition, newCondition),
    flatRate(
      func('runtime.condition', [dyn, string], condition, (object: Value, type: string) => {
        if (!isCelMap(object)) throw new Error(`runtime.condition takes an object, and found ${kindOf(object)}`);
        const status = object.get('status');
        const list = isCelMap(status) ? status.get('conditions') : undefined;
        const all = isCelList(list) ? [...list].filter((item) => isCelMap(item)) : [];
        meter.charge(all.length);
        return conditionFrom(all.find((item) => item.get('type') === type));
      }),
    ),
  ],
});

function conditionFrom(fields: CelMap | undefined): CelMap {
  return mapOf(
    conditionFields.map((name) => {
      const value = fields?.get(name);
      return [name, typeof value === 'string' ? value : ''] as const;
    }),
  );
}

function newCondition(fields: CelMap): Value {
  for (const [name, value] of fields) {
    if (typeof value === 'string') continue;
    throw new Error(`the ${name as string} of a condition must be a string, not ${kindOf(value)}`);
  }
  const made = conditionFrom(fields);
  if (made.get('type') === '') throw new Error('the type of a condition must not be empty');
  if (!statuses.includes(made.get('status') as string)) throw new Error(statusRule);
  return made;
}

/** The keys of `newCondition({type: ...})` are bare names, which would otherwise be variables. */
const quoteKeys: MacroDefinition = {
  name: 'runtime.newCondition',
  expand(call) {
    const [fields] = call.args;
    if (call.args.length !== 1 || fields?.kind !== 'map') {
      throw new Error('runtime.newCondition takes one map, written out: {type: ..., status: ...}');
    }
    const seen = new Map<string, Expr>();
    const entries = fields.entries.map((entry) => {
      const name = entry.key.kind === 'identifier' ? entry.key.name : literalString(entry.key);
      if (name === undefined || !conditionFields.includes(name)) {
        const found = name === undefined ? 'a computed key' : JSON.stringify(name);
        throw new Error(`the keys of a condition are ${conditionFields.join(', ')}; found ${found}`);
      }
      if (seen.has(name)) throw new Error(`the condition has "${name}" twice`);
      seen.set(name, entry.value);
      return { ...entry, key: stringLiteral(name, entry.key) };
    });
    const absent = ['type', 'status'].find((name) => !seen.has(name));
    if (absent) throw new Error(`a condition needs a ${absent}`);
    const status = literalString(seen.get('status')!);
    if (status !== undefined && !statuses.includes(status)) throw new Error(statusRule);
    const hasBareKeys = fields.entries.some(({ key }) => key.kind === 'identifier');
    return hasBareKeys ? { ...call, args: [{ ...fields, entries }] } : undefined;
  },
};
