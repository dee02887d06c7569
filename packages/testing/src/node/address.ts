/** An address under a two-byte prefix that follows from an object's uid. Nothing answers there. */
export function addressOf(prefix: string, uid: string): string {
  const byte = (at: number): number => Number.parseInt(uid.slice(at, at + 2), 16);
  return `${prefix}.${byte(0)}.${1 + (byte(2) % 254)}`;
}
