import { InputError } from '@sdk/core';
import { childController } from '@sdk/core/internal';
import { digestOf } from './archive.js';
import { MAX_SIZE, TOO_LARGE } from './limits.js';

const TIMEOUT = 120_000;

export function isUrl(reference: string): boolean {
  return /^https?:\/\//i.test(reference);
}

/** A URL without what may be a credential, for messages. Anything else is returned as it is. */
export function shown(reference: string): string {
  return isUrl(reference) ? reference.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '') : reference;
}

export function checkDigest(bytes: Uint8Array, expected: string, reference: string): void {
  const actual = digestOf(bytes);
  if (actual === expected.toLowerCase().replace(/^sha256:/, '')) return;
  const message = `the SHA-256 digest is ${actual}, but ${expected} was expected: the archive was changed or damaged`;
  throw new InputError({ file: shown(reference), message });
}

async function fetchBytes(address: string, signal: AbortSignal): Promise<Uint8Array> {
  const url = new URL(address);
  const login = url.username && `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  url.username = url.password = '';
  const headers = login ? { authorization: `Basic ${Buffer.from(login).toString('base64')}` } : undefined;
  const response = await fetch(url, { headers, signal });
  if (!response.ok) {
    await response.body?.cancel();
    throw new Error(`the server answered ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_SIZE) throw new Error(`it ${TOO_LARGE}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The body at a URL. One that ends in `#sha256=DIGEST` must have that digest. */
export async function download(url: string, signal?: AbortSignal): Promise<Uint8Array> {
  const attempt = childController(signal, AbortSignal.timeout(TIMEOUT));
  const bytes = await fetchBytes(url, attempt.signal)
    .catch((error: Error) => {
      signal?.throwIfAborted();
      const reason = error.cause instanceof Error ? error.cause.message : error.message;
      throw new InputError({ file: shown(url), message: `cannot download: ${reason}` });
    })
    .finally(() => attempt.abort());
  const digest = /#sha256=(.*)$/.exec(url)?.[1];
  if (digest !== undefined) checkDigest(bytes, digest, url);
  return bytes;
}
