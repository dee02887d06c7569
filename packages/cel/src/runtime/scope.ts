import { isCelList, isCelMap } from '@bufbuild/cel';
import { formatPath, type Path } from '../error.js';
import { types } from '../typing/type.js';
import { fromJson, originOf, pathOf, TypedValue } from '../values/input.js';
import { kindOf, numeric, type MapKey, type Value } from '../values/value.js';

/** Values by name: plain JSON, or `typed(json, type)`. Only what is read is looked up; `undefined` is missing data. */
export type Variables = Readonly<Record<string, unknown>> | { get(name: string): unknown };

/** The data of one evaluation, and what was found to be missing from it. */
export class Scope {
  /** The path of each missing-data error, by its message: `&&` and `||` keep nothing else of an error. */
  readonly missing = new Map<string, Path | undefined>();
  readonly #variables: Variables;
  readonly #values = new Map<string, Value>();

  constructor(variables: Variables) {
    this.#variables = variables;
  }

  find(name: string): Value | undefined {
    if (!this.#values.has(name)) {
      const json = this.#read(name);
      if ((json instanceof TypedValue ? json.value : json) === undefined) return undefined;
      this.#values.set(name, fromJson(json, types.dyn, { step: name }));
    }
    return this.#values.get(name);
  }

  variable(name: string): Value {
    const value = this.find(name);
    if (value === undefined) throw this.#absent(`no such attribute: ${name}`, [name]);
    return value;
  }

  /** The error for a key or index that `container` does not have, in the words that kro and Flux users know. */
  absentItem(container: Value, key: Value): Error {
    const step = typeof key === 'string' ? key : Number(numeric(key) ?? key);
    const place = originOf(container)?.place;
    const path = place && [...pathOf(place), step];
    const what = isCelList(container) ? 'index out of bounds' : 'no such key';
    return this.#absent(`${what}: ${path ? formatPath(path) : JSON.stringify(step).replace(/^"|"$/g, '')}`, path);
  }

  #absent(message: string, path: Path | undefined): Error {
    this.missing.set(message, path);
    return new Error(message);
  }

  #read(name: string): unknown {
    const variables = this.#variables;
    if (typeof variables.get === 'function') return (variables as { get(name: string): unknown }).get(name);
    return Object.hasOwn(variables, name) ? (variables as Record<string, unknown>)[name] : undefined;
  }
}

/** The item of a map or list, if it is there. Null has no items, which is cel-go's default. */
export function itemOf(container: Value, key: Value): Value | undefined {
  if (container === null) return undefined;
  const number = numeric(key);
  if (isCelMap(container)) {
    if (number !== undefined || typeof key === 'string' || typeof key === 'boolean')
      return container.get(key as MapKey);
  } else if (isCelList(container) && Number.isInteger(Number(number))) {
    return container.get(Number(number));
  }
  const item = typeof key === 'string' ? JSON.stringify(key) : `an index of type ${kindOf(key)}`;
  throw new Error(`cannot read ${item} from a value of type ${kindOf(container)}`);
}
