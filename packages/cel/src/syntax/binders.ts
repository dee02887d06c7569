import type { Expr, ExprOf } from './ast.js';

/** For each macro that binds variables: how many it binds, by its number of arguments. */
const variableCounts = {
  all: { 2: 1, 3: 2 },
  exists: { 2: 1, 3: 2 },
  exists_one: { 2: 1, 3: 2 },
  existsOne: { 2: 1, 3: 2 },
  filter: { 2: 1 },
  map: { 2: 1, 3: 1 },
  sortBy: { 2: 1 },
  transformList: { 3: 2, 4: 2 },
  transformMap: { 3: 2, 4: 2 },
  transformMapEntry: { 3: 2, 4: 2 },
  optMap: { 2: 1 },
  optFlatMap: { 2: 1 },
} satisfies Record<string, Record<number, number>>;

export const binderNames = Object.keys(variableCounts);

/** A call that binds variables: a comprehension, `optMap`, `optFlatMap` or `cel.bind`. */
export interface Binder {
  readonly name: keyof typeof variableCounts | 'cel.bind';
  /** What the variables take their values from. It is outside their scope. */
  readonly subject: Expr;
  readonly variables: readonly string[];
  readonly filter: Expr | undefined;
  readonly body: Expr;
}

/** Reads a call as a binder. Throws if it has a binder's name but not its shape. */
export function asBinder({ name, target, args }: ExprOf<'call'>): Binder | undefined {
  if (name === 'cel.bind') {
    const [variable, subject, body] = args;
    if (!variable || !subject || !body || args.length > 3) {
      throw new Error('cel.bind takes a name, a value and an expression');
    }
    return { name, subject, variables: variableNames(name, [variable]), filter: undefined, body };
  }
  if (!target || !isBinderName(name)) return undefined;
  const counts: Record<number, number> = variableCounts[name];
  const count = counts[args.length];
  if (count === undefined) throw new Error(`${name} takes ${Object.keys(counts).join(' or ')} arguments`);
  const variables = variableNames(name, args.slice(0, count));
  const filter = args.length - count === 2 ? args[count] : undefined;
  return { name, subject: target, variables, filter, body: args.at(-1)! };
}

function isBinderName(name: string): name is keyof typeof variableCounts {
  return Object.hasOwn(variableCounts, name);
}

function variableNames(macro: string, args: readonly Expr[]): string[] {
  const names = args.map((arg, index) => {
    if (arg.kind !== 'identifier') throw new Error(`argument ${index + 1} of ${macro} must be a plain name`);
    return arg.name;
  });
  if (names[0] === names[1]) throw new Error(`the two variables of ${macro} need different names`);
  return names;
}

/** The field that a `has(...)` call tests. Throws if it is `has` of anything else. */
export function asPresenceTest({ name, target, args }: ExprOf<'call'>): ExprOf<'select'> | undefined {
  if (name !== 'has' || target) return undefined;
  const [tested] = args;
  if (args.length === 1 && tested?.kind === 'select') return tested;
  throw new Error(
    `has takes one field, as in has(a.b)${tested?.kind === 'index' ? `; for a key, write "b" in a` : ''}`,
  );
}
