/** Reads standard base64, padded or not. Node's own decoder skips what it does not know, so the text is checked first. */
export function decodeBase64(text: string): Uint8Array {
  const compact = text.replace(/[\r\n]/g, '');
  const digits = compact.length % 4 === 0 ? compact.replace(/==?$/, '') : compact;
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits)) throw new Error('not valid base64');
  return Buffer.from(digits, 'base64');
}

export function encodeBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('base64');
}
