import type { Declarations, Expr, Program, Reference, Type } from '@sdk/cel';
import { callsIn, isVariable } from './syntax.js';

/**
 * Advice if an expression gives `base64.decode` a field of bytes, such as a Secret's key. Earlier releases of kro passed
 * those as base64 text, so definitions that were written for them decode what is now decoded already.
 */
export function decodedTwice(program: Program, declarations: Declarations): string | undefined {
  if (!program.source.includes('base64')) return undefined;
  for (const { name, target, args } of callsIn(program.ast)) {
    if (name !== 'decode' || !isVariable(target, 'base64') || !args[0]) continue;
    const { start, end } = withoutConversion(args[0]);
    const read = program.references.find(({ range }) => range.start === start && range.end === end);
    if (read && typeOf(read, declarations)?.kind === 'bytes')
      return `This field is decoded already: string(${program.source.slice(start, end)}) is its text.`;
  }
  return undefined;
}

function withoutConversion(expr: Expr): Expr {
  return (expr.kind === 'call' && expr.name === 'string' && expr.args[0]) || expr;
}

function typeOf({ variable, path }: Reference, declarations: Declarations): Type | undefined {
  return path.reduce((type, step) => {
    if (type?.kind === 'object') return type.field(String(step));
    return type?.kind === 'map' ? type.value : type?.kind === 'list' ? type.item : undefined;
  }, declarations.get(variable));
}
