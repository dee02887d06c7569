// One verb of Go's fmt applied to one scalar. Each function returns nothing when the verb does not suit the type.
import { runes, toBytes } from '../values/bytes.js';
import { formatMagnitude } from './float.js';
import { hex, isPrintable, quote } from './quote.js';

/** One `%` directive. */
export interface Directive {
  readonly verb: string;
  readonly width?: number | undefined;
  readonly precision?: number | undefined;
  readonly plus?: boolean;
  readonly minus?: boolean;
  readonly sharp?: boolean;
  readonly space?: boolean;
  readonly zero?: boolean;
  /** `%#v`. */
  readonly goSyntax?: boolean;
}

export function pad(text: string, { width, minus, zero }: Directive): string {
  const missing = width ? width - runes(text).length : 0;
  if (missing <= 0) return text;
  return minus ? text + ' '.repeat(missing) : (zero ? '0' : ' ').repeat(missing) + text;
}

const signOf = (negative: boolean, { plus, space }: Directive): string =>
  negative ? '-' : plus ? '+' : space ? ' ' : '';

const BASES = new Map(Object.entries({ v: 10, d: 10, b: 2, o: 8, O: 8, x: 16, X: 16 }));

export function formatInteger(value: bigint, directive: Directive): string | undefined {
  const { verb, width, precision, sharp } = directive;
  const spaced = { ...directive, zero: false };
  if (verb === 'c' || verb === 'q' || verb === 'U') {
    const valid = value >= 0n && value <= 0x10ffffn && (value < 0xd800n || value > 0xdfffn);
    const char = valid ? String.fromCodePoint(Number(value)) : '\ufffd';
    if (verb !== 'U') return pad(verb === 'c' ? char : quote(char, "'", directive.plus), directive);
    const code = hex(BigInt.asUintN(64, value), Math.max(precision ?? 0, 4)).toUpperCase();
    return pad(`U+${code}${sharp && valid && isPrintable(char) ? ` '${char}'` : ''}`, spaced);
  }
  const base = BASES.get(verb);
  if (!base) return undefined;
  if (precision === 0 && value === 0n) return pad('', spaced);
  const sign = signOf(value < 0n, directive);
  const length = precision ?? (directive.zero && !directive.minus && width ? width - sign.length : 0);
  let digits = (value < 0n ? -value : value).toString(base).padStart(length, '0');
  if (sharp && base === 8 && digits[0] !== '0') digits = `0${digits}`;
  if (sharp && (base === 2 || base === 16)) digits = (base === 2 ? '0b' : '0x') + digits;
  if (verb === 'O') digits = `0o${digits}`;
  return pad(sign + (verb === 'X' ? digits.toUpperCase() : digits), spaced);
}

/** The `#` flag always shows the point, and keeps the trailing zeros that `%g` drops. */
function withPoint(text: string, significant: number): string {
  const [, number = '', tail = ''] = (text.startsWith('0x') ? /^([^p]*)(.*)$/ : /^([^e]*)(.*)$/).exec(text)!;
  const shown = number === '0' ? 1 : number.replace('.', '').replace(/^0+/, '').length;
  return `${number}${number.includes('.') ? '' : '.'}${'0'.repeat(Math.max(significant - shown, 0))}${tail}`;
}

export function formatFloat(value: number, directive: Directive): string | undefined {
  const { verb, precision, width } = directive;
  if (!'vbeEfFgGxX'.includes(verb)) return undefined;
  const sign = signOf(value < 0 || Object.is(value, -0), directive);
  if (!Number.isFinite(value)) {
    return pad(Number.isNaN(value) ? `${sign}NaN` : `${sign || '+'}Inf`, { ...directive, zero: false });
  }
  const form = (verb === 'v' ? 'g' : verb.toLowerCase()) as 'b' | 'e' | 'f' | 'g' | 'x';
  let text = formatMagnitude(value, form, precision);
  if (directive.sharp && form !== 'b') text = withPoint(text, form === 'g' || verb === 'x' ? (precision ?? 6) : 0);
  if ('EGX'.includes(verb)) text = text.toUpperCase();
  if (directive.zero && !directive.minus && width) return sign + text.padStart(width - sign.length, '0');
  return pad(sign + text, directive);
}

export function formatString(value: string, directive: Directive): string | undefined {
  const { verb, precision, sharp, space } = directive;
  if (verb === 'x' || verb === 'X') {
    const digits = toBytes(value).subarray(0, precision).toString('hex');
    const prefix = sharp && digits ? '0x' : '';
    const text = prefix + (space ? digits.replace(/..(?!$)/g, `$& ${prefix}`) : digits);
    return pad(verb === 'X' ? text.toUpperCase() : text, directive);
  }
  const text = precision === undefined ? value : runes(value).slice(0, precision).join('');
  if (verb === 'q' || directive.goSyntax) {
    const raw = sharp && !/[`\ufeff\p{Cs}]|[^\t -~\x80-\u{10ffff}]/u.test(text);
    return pad(raw ? `\`${text}\`` : quote(text, '"', directive.plus), directive);
  }
  return verb === 's' || verb === 'v' ? pad(text, directive) : undefined;
}
