import { isIP } from 'node:net';
import { types, type Type } from '../../typing/type.js';
import { opaque, type Opaque, type Value } from '../../values/value.js';
import { accepts, func, method, type Library } from '../library.js';

const { bool, int, string } = types;
const ipType = { kind: 'opaque', name: 'net.IP' } satisfies Type;
const cidrType = { kind: 'opaque', name: 'net.CIDR' } satisfies Type;

/** An address with a prefix length. A single address has the full length. */
interface Block {
  readonly width: 32 | 128;
  readonly bits: bigint;
  readonly length: number;
}
type Network = Opaque<Block>;

const unspecified = ['0.0.0.0/32', '::/128'];
const loopback = ['127.0.0.0/8', '::1/128'];
const linkLocal = ['169.254.0.0/16', 'fe80::/10'];
const notGlobal = [...unspecified, ...loopback, ...linkLocal, '224.0.0.0/4', 'ff00::/8', '255.255.255.255/32'];

/** Kubernetes' IP and CIDR libraries. */
export const network: Library = () => ({
  overloads: [
    func('ip', [string], ipType, (text: string) => ipOf(parseAddress(text))),
    func('isIP', [string], bool, (text: string) => accepts(() => parseAddress(text))),
    func('ip.isCanonical', [string], bool, (text: string) => formatAddress(parseAddress(text)) === text),
    method('family', [ipType], int, ({ payload }: Network) => (payload.width === 32 ? 4n : 6n)),
    method('isUnspecified', [ipType], bool, ({ payload }: Network) => isInAny(payload, unspecified)),
    method('isLoopback', [ipType], bool, ({ payload }: Network) => isInAny(payload, loopback)),
    method('isLinkLocalUnicast', [ipType], bool, ({ payload }: Network) => isInAny(payload, linkLocal)),
    method('isGlobalUnicast', [ipType], bool, ({ payload }: Network) => !isInAny(payload, notGlobal)),
    method('isLinkLocalMulticast', [ipType], bool, ({ payload }: Network) =>
      payload.width === 32 ? isInAny(payload, ['224.0.0.0/24']) : ((payload.bits >> 112n) & 0xff0fn) === 0xff02n,
    ),

    func('cidr', [string], cidrType, (text: string) => cidrOf(parseBlock(text))),
    func('isCIDR', [string], bool, (text: string) => accepts(() => parseBlock(text))),
    ...[ipType, string].map((address) => method('containsIP', [cidrType, address], bool, containing(parseAddress))),
    ...[cidrType, string].map((block) => method('containsCIDR', [cidrType, block], bool, containing(parseBlock))),
    method('ip', [cidrType], ipType, ({ payload }: Network) => ipOf({ ...payload, length: payload.width })),
    method('masked', [cidrType], cidrType, ({ payload }: Network) => cidrOf({ ...payload, bits: mask(payload) })),
    method('prefixLength', [cidrType], int, ({ payload }: Network) => BigInt(payload.length)),
    ...[ipType, cidrType].map((type) => func('string', [type], string, ({ text }: Network) => text!)),
  ],
});

function ipOf(address: Block): Value {
  return opaque(ipType.name, address, formatAddress(address));
}

function cidrOf(block: Block): Value {
  return opaque(cidrType.name, block, `${formatAddress(block)}/${block.length}`);
}

function mask({ width, bits, length }: Block): bigint {
  return (bits >> BigInt(width - length)) << BigInt(width - length);
}

function contains(outer: Block, inner: Block): boolean {
  if (outer.width !== inner.width || outer.length > inner.length) return false;
  return mask(outer) === mask({ ...outer, bits: inner.bits });
}

function containing(parse: (text: string) => Block): (outer: Network, inner: Network | string) => boolean {
  return (outer, inner) => contains(outer.payload, typeof inner === 'string' ? parse(inner) : inner.payload);
}

function isInAny(address: Block, blocks: readonly string[]): boolean {
  return blocks.some((block) => contains(parseBlock(block), address));
}

function parseAddress(text: string): Block {
  const family = text.includes('%') ? 0 : isIP(text);
  if (family === 0) throw new Error('not an IP address');
  if (family === 4) return { width: 32, bits: BigInt(`0x${hexDigits(text)}`), length: 32 };
  const [head = '', tail = ''] = text.split('::').map(hexDigits);
  const bits = BigInt(`0x${head.padEnd(32 - tail.length, '0')}${tail}`);
  if (bits >> 32n === 0xffffn) throw new Error('an IPv4 address mapped into IPv6 is not allowed');
  return { width: 128, bits, length: 128 };
}

function hexDigits(groups: string): string {
  return groups
    .split(':')
    .filter(Boolean)
    .map((group) => (group.includes('.') ? Buffer.from(group.split('.').map(Number)).toString('hex') : group))
    .map((digits) => digits.padStart(4, '0'))
    .join('');
}

function parseBlock(text: string): Block {
  const match = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text);
  const address = match && parseAddress(match[1]!);
  if (!address || Number(match[2]) > address.width) throw new Error('not a CIDR such as 10.0.0.0/8');
  return { ...address, length: Number(match[2]) };
}

function formatAddress({ width, bits }: Block): string {
  const digits = bits.toString(16).padStart(width / 4, '0');
  if (width === 32) return Buffer.from(digits, 'hex').join('.');
  // The URL standard shortens an address just as RFC 5952 does.
  return new URL(`http://[${digits.match(/.{4}/g)!.join(':')}]`).hostname.slice(1, -1);
}
