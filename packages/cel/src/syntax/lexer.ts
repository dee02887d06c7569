import { CelError } from '../error.js';
import type { Constant, Range } from './ast.js';

export type Token = Range & { readonly text: string } & (
    | { readonly kind: 'symbol' | 'name' | 'quotedName' | 'end' }
    | { readonly kind: 'literal'; readonly constant: Constant }
  );

const blank = /[ \t\r\n\f]+|\/\/[^\n]*/y;
const stringStart = /([bB]?[rR]?|[rR][bB])("""|'''|"|')/y;
const double = /\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+/y;
const integer = /(0[xX][\da-fA-F]+|\d+)([uU]?)/y;
const name = /[A-Za-z_]\w*/y;
const quotedName = /`([\w./ -]+)`/y;
const symbol = /[=!<>]=|&&|\|\||[-+*/%!<>?:.,()[\]{}]/y;
const escape = /\\(?:([abfnrtv\\?"'`])|([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8}))/y;
const controlCharacters: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const keywords = new Map<string, Constant>([
  ['true', { type: 'bool', value: true }],
  ['false', { type: 'bool', value: false }],
  ['null', { type: 'null', value: null }],
]);
const meantOperators: Record<string, string> = { '=': '==', '&': '&&', '|': '||' };

/** The tokens of an expression, without the end. Integers have no sign and are not yet checked for range. */
export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let start = 0; start < source.length;) {
    const skipped = matchAt(blank, source, start);
    if (skipped) {
      start += skipped[0].length;
      continue;
    }
    const token = readToken(source, start);
    tokens.push(token);
    start = token.end;
  }
  return tokens;
}

function matchAt(pattern: RegExp, source: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(source);
}

function readToken(source: string, start: number): Token {
  const spanning = (text: string): Range & { text: string } => ({ text, start, end: start + text.length });
  let match = matchAt(stringStart, source, start);
  if (match) return readString(source, start, match[1]!.toLowerCase(), match[2]!);
  if ((match = matchAt(name, source, start))) {
    const constant = keywords.get(match[0]);
    if (constant) return { kind: 'literal', constant, ...spanning(match[0]) };
    return { kind: match[0] === 'in' ? 'symbol' : 'name', ...spanning(match[0]) };
  }
  if ((match = matchAt(double, source, start))) {
    return { kind: 'literal', constant: { type: 'double', value: Number(match[0]) }, ...spanning(match[0]) };
  }
  if ((match = matchAt(integer, source, start))) {
    const constant = { type: match[2] ? 'uint' : 'int', value: BigInt(match[1]!) } as const;
    return { kind: 'literal', constant, ...spanning(match[0]) };
  }
  if ((match = matchAt(symbol, source, start))) return { kind: 'symbol', ...spanning(match[0]) };
  if ((match = matchAt(quotedName, source, start)))
    return { kind: 'quotedName', ...spanning(match[0]), text: match[1]! };
  const character = String.fromCodePoint(source.codePointAt(start)!);
  const code = character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0');
  const shown = /[!-~]/.test(character) ? JSON.stringify(character) : `U+${code}`;
  const place = { source, range: spanning(character), suggestion: meantOperators[character] };
  throw new CelError('syntax', `unexpected character ${shown}`, place);
}

function readString(source: string, start: number, prefix: string, quote: string): Token {
  const isBytes = prefix.includes('b');
  const isRaw = prefix.includes('r');
  // A bytes literal is gathered with one character for each byte.
  let value = '';
  let offset = start + prefix.length + quote.length;
  while (!source.startsWith(quote, offset)) {
    if (offset >= source.length || (quote.length === 1 && /[\r\n]/.test(source[offset]!))) {
      throw new CelError('syntax', `the string has no closing ${quote}`, { source, range: { start, end: offset } });
    }
    if (source[offset] === '\\' && !isRaw) {
      const [text, length] = readEscape(source, offset, isBytes);
      value += text;
      offset += length;
      continue;
    }
    const character = String.fromCodePoint(source.codePointAt(offset)!);
    offset += character.length;
    // As in cel-go, a line break in a string is a line feed however the file was saved.
    if (character === '\r') value += source[offset] === '\n' ? '' : '\n';
    else value += isBytes ? Buffer.from(character).toString('latin1') : character;
  }
  const end = offset + quote.length;
  const constant: Constant = isBytes
    ? { type: 'bytes', value: Uint8Array.from(Buffer.from(value, 'latin1')) }
    : { type: 'string', value };
  return { kind: 'literal', constant, text: source.slice(start, end), start, end };
}

function readEscape(source: string, start: number, isBytes: boolean): [text: string, length: number] {
  const match = matchAt(escape, source, start);
  if (match) {
    const [whole, letter, octal, hex, short, long] = match;
    if (letter) return [controlCharacters[letter] ?? letter, whole.length];
    const code = octal ? parseInt(octal, 8) : parseInt((hex ?? short ?? long)!, 16);
    const isCodePoint = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    if (octal || hex || (!isBytes && isCodePoint)) return [String.fromCodePoint(code), whole.length];
  }
  const range = { start, end: Math.min(source.length, start + (match?.[0].length ?? 2)) };
  throw new CelError('syntax', 'invalid escape: write \\\\ for a backslash, or use a raw string r"..."', {
    source,
    range,
  });
}
