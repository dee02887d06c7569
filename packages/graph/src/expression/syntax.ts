import type { Expr } from '@sdk/cel';

export type Call = Extract<Expr, { kind: 'call' }>;

/** Every call in an expression, macros and operators included. */
export function callsIn(root: Expr): Call[] {
  const parts: object[] = [root];
  for (const part of parts) {
    if ('constant' in part) continue;
    for (const inner of Object.values(part)) if (typeof inner === 'object') parts.push(inner as object);
  }
  return parts.filter((part): part is Call => 'kind' in part && part.kind === 'call');
}

export function isVariable(expr: Expr | undefined, name: string): boolean {
  return expr?.kind === 'identifier' && expr.name === name;
}

export function stringLiteral(expr: Expr | undefined): string | undefined {
  return expr?.kind === 'literal' && expr.constant.type === 'string' ? expr.constant.value : undefined;
}
