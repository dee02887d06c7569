/** Go's `unicode.IsPrint`. */
export const isPrintable = (char: string): boolean => /^[\p{L}\p{M}\p{N}\p{P}\p{S} ]$/u.test(char);

export const hex = (code: number | bigint, width: number): string => code.toString(16).padStart(width, '0');

/** Go's `strconv.Quote`, `QuoteRune` and their ASCII forms. */
export function quote(text: string, mark: '"' | "'" = '"', asciiOnly = false): string {
  const body = text.replace(/[^ -~]|["'\\]/gu, (char) => {
    if (char === mark || char === '\\') return `\\${char}`;
    const code = char.codePointAt(0)!;
    if (isPrintable(char) && (code < 0x80 || !asciiOnly)) return char;
    if (code >= 7 && code <= 13) return `\\${'abtnvfr'[code - 7]}`;
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) return `\\x${hex(code & 0xff, 2)}`;
    return code > 0xffff ? `\\U${hex(code, 8)}` : `\\u${hex(code, 4)}`;
  });
  return mark + body + mark;
}
