import type { Value } from '../values/value.js';

/** A number as written. Like a Go constant, it takes the type of the parameter that it is passed to. */
export interface NumberLiteral {
  readonly kind: 'number';
  readonly at: number;
  /** Where no type is asked for. Absent when the number overflows `int`. */
  readonly value: Value;
  readonly asInt: bigint | undefined;
  readonly asFloat: number | undefined;
}

/** `at` is an offset in the source, here and in every node. */
export type Operand =
  | NumberLiteral
  | Pipeline
  | { readonly kind: 'constant'; readonly at: number; readonly value: string | boolean | null }
  | { readonly kind: 'dot'; readonly at: number }
  | { readonly kind: 'variable' | 'function'; readonly at: number; readonly name: string }
  | { readonly kind: 'fields'; readonly at: number; readonly of: Operand; readonly names: readonly string[] };

export interface Command {
  readonly at: number;
  readonly end: number;
  readonly head: Operand;
  readonly args: readonly Operand[];
}

export interface Pipeline {
  readonly kind: 'pipeline';
  readonly at: number;
  readonly variables: readonly string[];
  /** `=` and not `:=`. */
  readonly assigns: boolean;
  readonly commands: readonly Command[];
}

/** An `if` or `with` has one branch for itself and one for each `else if` or `else with`. */
export interface Branch {
  readonly pipeline: Pipeline;
  readonly body: readonly Statement[];
}

export type Statement =
  | { readonly kind: 'text'; readonly at: number; readonly text: string }
  | { readonly kind: 'action'; readonly at: number; readonly pipeline: Pipeline }
  | {
      readonly kind: 'if' | 'with' | 'range';
      readonly at: number;
      readonly branches: readonly Branch[];
      readonly otherwise: readonly Statement[];
    }
  | { readonly kind: 'template'; readonly at: number; readonly name: string; readonly pipeline: Pipeline | undefined }
  | { readonly kind: 'break' | 'continue'; readonly at: number };

/** The main template and those that it defines, by name. */
export type Definitions = ReadonlyMap<string, readonly Statement[]>;
