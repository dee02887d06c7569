import type { Manifest } from '@sdk/core';
import { findBuiltInKind, formatPath, getField, isMap, jsonEqual } from '@sdk/core/internal';
import type { JsonMap } from '@sdk/core/internal';

// KUDO decoded each object into Go's types and sent a patch, which forgave much that server-side apply refuses.
// Packages in use depend on that.

const TEXT_MAPS = new Set(['labels', 'annotations', 'data', 'stringData', 'matchLabels', 'nodeSelector']);

function withoutNulls(value: unknown, field = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item) ?? '');
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => {
      if (item === null) return TEXT_MAPS.has(field) ? [[key, '']] : [];
      return [[key, withoutNulls(item, key)]];
    }),
  );
}

/** A copy that says what Go would have read: a key without a value is absent, or in a map of text, empty. */
export function sendable(object: Manifest): Manifest {
  const { status: _status, ...rest } = object;
  const { uid: _uid, resourceVersion: _version, ...metadata } = withoutNulls(object.metadata) as Manifest['metadata'];
  // A schema may hold nulls that mean something, and so may a custom resource.
  const typed = findBuiltInKind(object) && object.kind !== 'CustomResourceDefinition';
  const body = typed ? (withoutNulls(rest) as Manifest) : (structuredClone(rest) as Manifest);
  return { ...body, metadata };
}

/** Reads `[name="web",port=80]`, by which the server names an item of a list. */
function keyOf(text: string): JsonMap {
  const pairs = [...text.matchAll(/(\w+)=("(?:[^"\\]|\\.)*"|[^,\]]*)/g)];
  return Object.fromEntries(
    pairs.map(([, key, value]) => [key!, value!.startsWith('"') ? value!.slice(1, -1) : value]),
  );
}

function hasKey(item: unknown, key: JsonMap): boolean {
  // The server fills in the defaults of keys, such as a port's protocol.
  return Object.entries(key).every(([name, value]) => `${(getField(item, name) ?? value) as string}` === value);
}

type Step = string | number;

/** Follows a path as the server prints it. Keys may hold dots, so it is matched against the object's own. */
function follow(value: unknown, path: string, steps: Step[] = []): Step[] | undefined {
  if (path === '') return steps;
  const selector = /^\[((?:[^"\]]|"(?:[^"\\]|\\.)*")*)\]/.exec(path);
  const candidates: [Step, unknown, number][] =
    Array.isArray(value) && selector
      ? value.flatMap((item: unknown, index) =>
          (/^\d+$/.test(selector[1]!) ? index === Number(selector[1]) : hasKey(item, keyOf(selector[1]!)))
            ? [[index, item, selector[0].length] as [Step, unknown, number]]
            : [],
        )
      : Object.entries(isMap(value) ? value : {}).flatMap(([key, item]) =>
          path.startsWith(`.${key}`) ? [[key, item, key.length + 1] as [Step, unknown, number]] : [],
        );
  for (const [step, item, length] of candidates) {
    const found = follow(item, path.slice(length), [...steps, step]);
    if (found) return found;
  }
  return undefined;
}

const at = (root: unknown, steps: Step[]): unknown => steps.reduce((value, step) => (value as JsonMap)[step], root);

/**
 * Mends in place what the server's refusal names: drops an unknown field, and of list items with the same key keeps
 * the last. Returns what was done, which is nothing if the refusal is about anything else.
 */
export function mend(object: Manifest, refusal: string): string[] {
  const notes: string[] = [];
  const complaint = /(?:^|\s)(\.\S.*?): (?:field not declared in schema|duplicate entries for key \[(.*)\])$/gm;
  for (const [, path, duplicate] of refusal.matchAll(complaint)) {
    const steps = follow(object, path!);
    if (!steps) continue;
    const list = at(object, steps);
    if (duplicate === undefined) {
      delete (at(object, steps.slice(0, -1)) as JsonMap)[steps.at(-1)!];
      notes.push(`${formatPath(steps)} is not a field of this kind, and is left out`);
    } else if (Array.isArray(list)) {
      const key = keyOf(duplicate);
      const isTwin = (item: unknown): boolean =>
        duplicate.startsWith('=') ? jsonEqual(`=${JSON.stringify(item)}`, duplicate) : hasKey(item, key);
      const [first, last] = [list.findIndex(isTwin), list.findLastIndex(isTwin)];
      if (first === last) continue;
      // In the first one's place, since a variable can refer only to those before it.
      list[first] = list.splice(last, 1)[0];
      notes.push(`${formatPath(steps)} has ${duplicate} twice, and the last is kept`);
    }
  }
  return notes;
}
