import type { Manifest } from '@sdk/core';
import { formatProblem, type Path, type Problem } from '@sdk/core/internal';
import type { SourceDocument } from '@sdk/core/internal/input';

// Not enumerable, so it reaches neither the server nor a copy that has been changed.
const origin = Symbol('origin');

interface LoadOptions {
  /** Also read the folders inside a folder. */
  recursive?: boolean | undefined;
  /** What `-` stands for. Default: the process's. */
  stdin?: AsyncIterable<Uint8Array | string> | undefined;
  /** Hears of a key that a map has twice, whose last value then counts as in kubectl. Without it, that is an error. */
  onWarning?: ((message: string) => void) | undefined;
}

/**
 * The objects in files, folders and `-`. Each remembers where it was written, so that a mistake in it is reported with
 * file and line.
 *
 * @throws InputError
 */
export async function loadManifests(
  paths: string | readonly string[],
  { recursive, stdin, onWarning }: LoadOptions = {},
): Promise<Manifest[]> {
  const { readManifests } = await import('@sdk/core/internal/input');
  const duplicateKeys =
    onWarning && ((problem: Problem) => onWarning(formatProblem({ ...problem, severity: 'warning' })));
  return (await readManifests(paths, { recursive, stdin, duplicateKeys })).map((document) =>
    Object.defineProperty(document.value, origin, { value: document }),
  );
}

/** A problem at a field of one of the objects that the caller gave. */
export function problemAt(object: unknown, index: number, path: Path, message: string): Problem {
  const document = (object as { [origin]?: SourceDocument } | undefined)?.[origin];
  return document ? { ...document.locate(path), path, message } : { path: ['objects', index, ...path], message };
}
