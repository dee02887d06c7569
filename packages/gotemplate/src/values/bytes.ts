// A Go string is any run of bytes. Here it is a JavaScript string in which each byte that is not part of valid UTF-8 is a
// lone surrogate, U+DC80 to U+DCFF. So `b64dec | b64enc` keeps binary data, and slicing by bytes loses nothing.
import { isUtf8 } from 'node:buffer';

const STRAY_BYTE = /([\udc80-\udcff])/u;

export const byteChar = (byte: number): string => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);

export function toBytes(text: string): Buffer {
  if (!STRAY_BYTE.test(text)) return Buffer.from(text);
  const bytes = Buffer.alloc(Buffer.byteLength(text));
  let length = 0;
  text.split(STRAY_BYTE).forEach((part, index) => {
    if (index % 2) bytes[length++] = part.charCodeAt(0) - 0xdc00;
    else if (part) length += bytes.write(part, length);
  });
  return bytes.subarray(0, length);
}

export function fromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let text = '';
  for (let at = 0; at < bytes.length;) {
    const lead = bytes[at]!;
    const size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 1;
    const valid = size > 1 && isUtf8(bytes.subarray(at, at + size));
    text += valid ? bytes.toString('utf8', at, at + size) : byteChar(lead);
    at += valid ? size : 1;
  }
  return text;
}

/** Makes characters again of stray bytes that have come to stand side by side. */
export const rejoin = (text: string): string => (STRAY_BYTE.test(text) ? fromBytes(toBytes(text)) : text);

/** Replaces stray bytes by U+FFFD, as Go does when it reads a string by characters. */
export const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, '\ufffd');

export const byteLength = (text: string): number =>
  STRAY_BYTE.test(text) ? toBytes(text).length : Buffer.byteLength(text);

export const sliceBytes = (text: string, start: number, end?: number): string =>
  fromBytes(toBytes(text).subarray(start, end));

/** Code points, which is what Go calls runes. */
export const runes = (text: string): string[] => Array.from(text);

/** Orders by bytes. JavaScript's own order, by UTF-16 units, differs from it only where there are surrogates. */
export function compareStrings(a: string, b: string): number {
  if (/[\ud800-\udfff]/.test(a) || /[\ud800-\udfff]/.test(b)) return Buffer.compare(toBytes(a), toBytes(b));
  return a < b ? -1 : a > b ? 1 : 0;
}
