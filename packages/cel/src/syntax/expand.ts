import { CelError, messageOf } from '../error.js';
import { dottedName, mapChildren, type Expr, type ExprOf } from './ast.js';
import { asBinder, asPresenceTest } from './binders.js';
import { tooDeep } from './parser.js';

/** A rewrite of calls to one name, done before checking and evaluation. */
export interface MacroDefinition {
  /** `name` matches `name(...)` and `x.name(...)`; `ns.name` matches `ns.name(...)`. */
  readonly name: string;
  /** The replacement, or `undefined` to leave the call alone. What it throws becomes a syntax error at the call. */
  expand(call: Extract<Expr, { kind: 'call' }>): Expr | undefined;
}

export interface Vocabulary {
  readonly macros: ReadonlyMap<string, MacroDefinition>;
  readonly functions: ReadonlyMap<string, unknown>;
}

/**
 * Applies macros, and turns `lists.range(3)` from a method of `lists` into a call of `lists.range`. `has` and the
 * binders stay calls, and are known to be well formed afterwards.
 */
export function expand(source: string, root: Expr, { macros, functions }: Vocabulary, maxDepth: number): Expr {
  function qualify(call: ExprOf<'call'>): ExprOf<'call'> {
    const namespace = call.target && dottedName(call.target);
    if (namespace === undefined) return call;
    const name = `${namespace}.${call.name}`;
    return name === 'cel.bind' || functions.has(name) || macros.has(name) ? { ...call, name, target: undefined } : call;
  }

  function atCall<Result>(call: Expr, action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      throw new CelError('syntax', messageOf(error), { source, range: call });
    }
  }

  function visit(expr: Expr, depth: number): Expr {
    if (depth > maxDepth) throw tooDeep(source, expr, maxDepth);
    if (expr.kind !== 'call') return mapChildren(expr, (child) => visit(child, depth + 1));
    const call = qualify(expr);
    const replacement = atCall(call, () => macros.get(call.name)?.expand(call));
    if (replacement) return visit(replacement, depth + 1);
    const expanded = mapChildren(call, (child) => visit(child, depth + 1)) as ExprOf<'call'>;
    atCall(call, () => asPresenceTest(expanded) ?? asBinder(expanded));
    return expanded;
  }

  return visit(root, 1);
}
