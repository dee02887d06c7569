import type { Type } from '../typing/type.js';
import { fromJson } from '../values/input.js';
import { toJson, type Json } from '../values/output.js';
import type { Value } from '../values/value.js';
import type { Library } from './library.js';

/** A function of your own. Arguments arrive as JSON, and the result is read as `result`. To fail, throw. */
export interface FunctionDefinition {
  /** May have a namespace: `acme.region`. Definitions that share a name are overloads, tried before built-in ones. */
  readonly name: string;
  /** Makes it a method; the receiver is then the first argument of `call`. */
  readonly receiver?: Type;
  readonly parameters: readonly Type[];
  readonly result: Type;
  call(...args: Json[]): unknown;
}

export function customLibrary(definitions: readonly FunctionDefinition[]): Library {
  return (meter) => ({
    overloads: definitions.map((definition) => {
      const { name, receiver, parameters, result } = definition;
      if (!(receiver ? /^[A-Za-z_]\w*$/ : /^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*$/).test(name)) {
        throw new TypeError(`${JSON.stringify(name)} cannot be the name of a CEL ${receiver ? 'method' : 'function'}`);
      }
      return {
        name,
        isMethod: receiver !== undefined,
        parameters: receiver ? [receiver, ...parameters] : parameters,
        result,
        run(...args: Value[]): Value {
          const returned = definition.call(...args.map((arg) => toJson(arg, meter) ?? null));
          if (returned instanceof Promise) throw new Error(`${name} returned a promise, but evaluation does not wait`);
          return fromJson(returned, result);
        },
      };
    }),
  });
}
