import type { Manifest } from '@sdk/core';
import type { Path, Problem } from '@sdk/core/internal';
import type { SourceDocument } from '@sdk/core/internal/input';

// Not enumerable, so it reaches neither the server nor a copy that has been changed.
const origin = Symbol('origin');

/**
 * The objects in files, folders and `-`. Each remembers where it was written, so that a mistake in it is reported with
 * file and line.
 *
 * @throws InputError
 */
export async function loadManifests(
  paths: string | readonly string[],
  options: { recursive?: boolean | undefined; stdin?: AsyncIterable<Uint8Array | string> | undefined } = {},
): Promise<Manifest[]> {
  const { readManifests } = await import('@sdk/core/internal/input');
  return (await readManifests(paths, options)).map((document) =>
    Object.defineProperty(document.value, origin, { value: document }),
  );
}

/** A problem at a field of one of the objects that the caller gave. */
export function problemAt(object: unknown, index: number, path: Path, message: string): Problem {
  const document = (object as { [origin]?: SourceDocument } | undefined)?.[origin];
  return document ? { ...document.locate(path), path, message } : { path: ['objects', index, ...path], message };
}
