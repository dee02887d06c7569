// As much of ASN.1's DER as a certificate needs. Node reads certificates but cannot write them.

export function element(tag: number, ...contents: Buffer[]): Buffer {
  const body = Buffer.concat(contents);
  const size: number[] = [];
  for (let rest = body.length; rest > 0; rest >>>= 8) size.unshift(rest & 0xff);
  return Buffer.concat([
    Buffer.from(body.length < 0x80 ? [tag, body.length] : [tag, 0x80 | size.length, ...size]),
    body,
  ]);
}

export const sequence = (...contents: Buffer[]): Buffer => element(0x30, ...contents);

export function objectId(dotted: string): Buffer {
  const [first, second, ...rest] = dotted.split('.').map(Number);
  const bytes = [first! * 40 + second!, ...rest].flatMap((arc) => {
    const groups = [arc & 0x7f];
    for (let high = arc >>> 7; high > 0; high >>>= 7) groups.unshift(0x80 | (high & 0x7f));
    return groups;
  });
  return element(0x06, Buffer.from(bytes));
}

/** X.509 wants two-digit years up to 2049 and four-digit ones after. */
export function time(date: Date): Buffer {
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, '');
  const short = date.getUTCFullYear() >= 1950 && date.getUTCFullYear() < 2050;
  return element(short ? 0x17 : 0x18, Buffer.from(short ? text.slice(2) : text));
}

function extent(bytes: Buffer): { start: number; end: number } {
  const extra = bytes[1]! & 0x80 ? bytes[1]! & 0x7f : 0;
  return { start: 2 + extra, end: 2 + extra + (extra ? bytes.readUIntBE(2, extra) : bytes[1]!) };
}

/** The elements inside a well-formed element, each with its header. */
export function children(parent: Buffer): Buffer[] {
  const found: Buffer[] = [];
  for (let rest = parent.subarray(extent(parent).start); rest.length > 0; rest = rest.subarray(extent(rest).end)) {
    found.push(rest.subarray(0, extent(rest).end));
  }
  return found;
}

export function pem(label: string, bytes: Buffer): string {
  return `-----BEGIN ${label}-----\n${bytes.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}
