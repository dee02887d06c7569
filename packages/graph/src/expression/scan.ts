/** A piece of a string value: plain text, or the source between `${` and its `}`. */
export type Segment = { readonly text: string } | { readonly source: string };

/** One `${` stands inside another, outside any string. */
export class NestedExpressionError extends Error {}

/**
 * Splits a string at its expressions. A `${` that is never closed is text, as it is for kro.
 *
 * kro knows only double-quoted strings. Single quotes are tried first here, so that `${'}'}` works too; where they do
 * not pair up, kro's reading stands.
 */
export function scan(value: string): Segment[] {
  const segments: Segment[] = [];
  let done = 0;
  for (let open = value.indexOf('${'); open >= 0; open = value.indexOf('${', done)) {
    const close = closingBrace(value, open + 2, `"'`) ?? closingBrace(value, open + 2, '"');
    if (close === undefined) break;
    if (close === 'nested')
      throw new NestedExpressionError('one ${ stands inside another. For a literal ${VAR}, write ${"${VAR}"}.');
    if (open > done) segments.push({ text: value.slice(done, open) });
    segments.push({ source: value.slice(open + 2, close) });
    done = close + 1;
  }
  if (done < value.length) segments.push({ text: value.slice(done) });
  return segments;
}

function closingBrace(value: string, start: number, quotes: string): number | 'nested' | undefined {
  let depth = 1;
  let quote = '';
  for (let at = start; at < value.length; at++) {
    const character = value[at]!;
    if (quote) {
      if (character === '\\') at++;
      else if (character === quote) quote = '';
    } else if (quotes.includes(character)) quote = character;
    else if (character === '$' && value[at + 1] === '{') return 'nested';
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) return at;
  }
  return undefined;
}
