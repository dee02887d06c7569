import { createHash } from 'node:crypto';
import { types } from '../../typing/type.js';
import { func, type Library } from '../library.js';

const { bytes, int, string } = types;

/** kro's `hash.*` and `random.*`. Names of live objects are made from them, so the output must never change. */
export const hashing: Library = (meter) => ({
  overloads: [
    func('hash.fnv64a', [string], bytes, fnv64a),
    func('hash.sha256', [string], bytes, sha256),
    func('hash.md5', [string], bytes, (text: string) => createHash('md5').update(text).digest()),
    func('random.seededInt', [int, int, string], int, (min: bigint, max: bigint, seed: string) => {
      if (min >= max) throw new Error('random.seededInt min must be less than max');
      return min + (sha256(seed).readBigUInt64BE() % (max - min));
    }),
    func('random.seededString', [int, string], string, (length: bigint, seed: string) => {
      if (length <= 0n) throw new Error('random.seededString length must be positive');
      meter.chargeText(Number(length));
      const hash = sha256(seed);
      // The digest has eight words and kro goes round them, so the string repeats.
      const cycle = Array.from({ length: 8 }, (_, word) => (hash.readUInt32BE(word * 4) % 36).toString(36));
      return ''.padEnd(Number(length), cycle.join(''));
    }),
  ],
});

function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function fnv64a(text: string): Uint8Array {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  const digest = Buffer.alloc(8);
  digest.writeBigUInt64BE(hash);
  return digest;
}
