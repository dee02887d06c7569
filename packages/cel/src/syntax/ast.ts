/** A part of an expression's source, as UTF-16 offsets: `source.slice(start, end)`. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

/** The value of a literal. */
export type Constant =
  | { readonly type: 'null'; readonly value: null }
  | { readonly type: 'bool'; readonly value: boolean }
  | { readonly type: 'int' | 'uint'; readonly value: bigint }
  | { readonly type: 'double'; readonly value: number }
  | { readonly type: 'string'; readonly value: string }
  | { readonly type: 'bytes'; readonly value: Uint8Array };

/**
 * A node of the syntax tree, as written: macros are still calls. Operators are calls under CEL's own names (`_+_`,
 * `_?_:_`, `!_`, `@in`); a run of `&&` or of `||` is one call. `optional` marks `a.?b`, `a[?b]`, `[?a]` and `{?a: b}`.
 */
export type Expr = Range &
  (
    | { readonly kind: 'literal'; readonly constant: Constant }
    | { readonly kind: 'identifier'; readonly name: string }
    | { readonly kind: 'select'; readonly operand: Expr; readonly field: string; readonly optional: boolean }
    | { readonly kind: 'index'; readonly operand: Expr; readonly index: Expr; readonly optional: boolean }
    | { readonly kind: 'call'; readonly name: string; readonly target?: Expr; readonly args: readonly Expr[] }
    | { readonly kind: 'list'; readonly items: readonly { readonly value: Expr; readonly optional: boolean }[] }
    | {
        readonly kind: 'map';
        readonly entries: readonly { readonly key: Expr; readonly value: Expr; readonly optional: boolean }[];
      }
  );

export type ExprOf<Kind extends Expr['kind']> = Extract<Expr, { kind: Kind }>;

/** The name that a chain such as `a.b.c` spells, if it is one. */
export function dottedName(expr: Expr): string | undefined {
  if (expr.kind === 'identifier') return expr.name;
  if (expr.kind !== 'select' || expr.optional) return undefined;
  const prefix = dottedName(expr.operand);
  return prefix === undefined ? undefined : `${prefix}.${expr.field}`;
}

/** The nodes directly below one, in source order. */
export function childrenOf(expr: Expr): readonly Expr[] {
  switch (expr.kind) {
    case 'literal':
    case 'identifier':
      return [];
    case 'select':
      return [expr.operand];
    case 'index':
      return [expr.operand, expr.index];
    case 'call':
      return expr.target ? [expr.target, ...expr.args] : expr.args;
    case 'list':
      return expr.items.map((item) => item.value);
    case 'map':
      return expr.entries.flatMap((entry) => [entry.key, entry.value]);
  }
}

export function stringLiteral(value: string, { start, end }: Range): Expr {
  return { kind: 'literal', constant: { type: 'string', value }, start, end };
}

/** The text of a string literal. */
export function literalString(expr: Expr): string | undefined {
  return expr.kind === 'literal' && expr.constant.type === 'string' ? expr.constant.value : undefined;
}

/** A copy of a node in which each child is replaced. */
export function mapChildren(expr: Expr, replace: (child: Expr) => Expr): Expr {
  switch (expr.kind) {
    case 'literal':
    case 'identifier':
      return expr;
    case 'select':
      return { ...expr, operand: replace(expr.operand) };
    case 'index':
      return { ...expr, operand: replace(expr.operand), index: replace(expr.index) };
    case 'call':
      return { ...expr, target: expr.target && replace(expr.target), args: expr.args.map((arg) => replace(arg)) };
    case 'list':
      return { ...expr, items: expr.items.map((item) => ({ ...item, value: replace(item.value) })) };
    case 'map':
      return {
        ...expr,
        entries: expr.entries.map((entry) => ({ ...entry, key: replace(entry.key), value: replace(entry.value) })),
      };
  }
}
