import type { CelError, Path } from './error.js';
import type { Limits } from './limits.js';
import type { Expr, Range } from './syntax/ast.js';
import type { Type } from './typing/type.js';

/** What evaluation returns. */
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** The parts of an OpenAPI v3 schema that decide types. Other keywords are ignored. */
export interface Schema {
  readonly type?: string;
  readonly format?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly 'x-kubernetes-int-or-string'?: boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
}

/** Finds the schema that a `$ref` names. What it cannot find is untyped. Keep one per document: types are cached by it. */
export type ResolveRef = (ref: string) => Schema | undefined;

/** The type of the values that a schema describes. Lazy and cached by schema object, so it costs nothing up front. */
export declare function typeFromSchema(schema: Schema, resolve?: ResolveRef): Type;

/** A structural schema for a type, fit for a CRD. `dyn`, and a struct inside itself, preserve unknown fields. */
export declare function schemaFromType(type: Type): Schema;

/**
 * Why a value of type `source` cannot fill a field of type `target` (from `typeFromSchema`), or `undefined` if it can.
 * By kro's rule: a struct may have fewer fields than its target, never more; maps and structs convert; optionals unwrap.
 */
export declare function explainMismatch(source: Type, target: Type): string | undefined;

/** A JSON value with its type, to pass as a variable. */
export declare class TypedValue {
  readonly value: unknown;
  readonly type: Type;
}

/**
 * Gives a variable's JSON a type, so that `number` is a double, `date-time` a timestamp and a null field absent.
 * Nothing is copied: only what an expression reads is converted. Untyped, whole numbers are ints.
 */
export declare function typed(value: unknown, type: Type): TypedValue;

/** Values by name: plain JSON, or `typed(json, type)`. Only what is read is looked up; `undefined` is missing data. */
export type Variables = Readonly<Record<string, unknown>> | { get(name: string): unknown };

/** Types by name; a `Map` will do. It is never copied, and `keys` is only called for a suggestion. */
export interface Declarations {
  get(name: string): Type | undefined;
  keys(): Iterable<string>;
}

/** One mention of a variable. Comprehension variables, type names and namespaces such as `lists.` are not mentions. */
export interface Reference {
  readonly variable: string;
  /** The fields and literal indexes after the variable, up to the first computed step. */
  readonly path: Path;
  /** Whether the last step of `path` may be absent without an error. */
  readonly optional: boolean;
  /**
   * How many steps of `path` must exist. The rest come after `.?` or `[?`, or are tested by `has()`, here or in a
   * condition that guards this place (`has(a.b) && a.b > 1`, `has(a.b) ? a.b : 0`, `!has(a.b) || a.b > 1`).
   */
  readonly required: number;
  readonly range: Range;
}

/** The outcome of a type check. Where there are errors, `type` is a best guess, often `dyn`. */
export interface CheckResult {
  readonly type: Type;
  readonly errors: readonly CelError[];
}

/** A parsed expression. It holds no state, and may be checked and evaluated any number of times. */
export interface Program {
  readonly source: string;
  /** The tree before macros expand. */
  readonly ast: Expr;
  /** In source order. */
  readonly references: readonly Reference[];
  /** Finds every type error, and the type of the result. Evaluation does not need it. */
  check(declarations: Declarations): CheckResult;
  /**
   * The result as JSON, or `undefined` for `omit()`, which is also dropped from lists and maps. An empty optional is
   * null; timestamps, durations and quantities are strings; bytes are an error.
   *
   * @throws CelError of kind `missing`, `limit` or `evaluation`.
   */
  evaluate(variables?: Variables): Json | undefined;
}

/** A group of functions. `kro` is kro's own: `hash`, `json`, `random`, `runtime`, `merge`, `omit`, `lists.*AtIndex`. */
export type LibraryName =
  'strings' | 'lists' | 'sets' | 'encoders' | 'math' | 'regex' | 'urls' | 'quantity' | 'network' | 'semver' | 'kro';

/** A function of your own. Arguments arrive as JSON, and the result is read as `result`. To fail, throw. */
export interface FunctionDefinition {
  /** May have a namespace: `acme.region`. Definitions that share a name are overloads. */
  readonly name: string;
  /** Makes it a method; the receiver is then the first argument of `call`. */
  readonly receiver?: Type;
  readonly parameters: readonly Type[];
  readonly result: Type;
  call(...args: Json[]): unknown;
}

/** A rewrite of calls to one name, done before checking and evaluation. */
export interface MacroDefinition {
  /** `name` matches `name(...)` and `x.name(...)`; `ns.name` matches `ns.name(...)`. */
  readonly name: string;
  /** The replacement, or `undefined` to leave the call alone. What it throws becomes a syntax error at the call. */
  expand(call: Extract<Expr, { kind: 'call' }>): Expr | undefined;
}

/** What expressions may use. Optionals, `cel.bind` and two-variable comprehensions are always on. */
export interface EnvironmentOptions {
  /** Default: all but `kro`. Pass `'all'` for graphs. */
  readonly libraries?: readonly LibraryName[] | 'all';
  readonly functions?: readonly FunctionDefinition[];
  readonly macros?: readonly MacroDefinition[];
  readonly limits?: Partial<Limits>;
}

/** Functions and limits, shared by any number of expressions. It holds no variables. */
export interface Environment {
  /** @throws CelError of kind `syntax` or `limit`. */
  compile(source: string): Program;
}

/** Makes an environment. Make one and keep it. */
export declare function createEnvironment(options?: EnvironmentOptions): Environment;

/** Parses without an environment. @throws CelError of kind `syntax` or `limit`. */
export declare function parse(source: string, limits?: Partial<Limits>): Expr;
