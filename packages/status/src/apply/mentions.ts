import type { UntypedObject } from '@sdk/core';
import type { ObjectRef } from '../live/ref.js';
import { annotation, dependsOnAnnotation } from './annotations.js';

/**
 * The names that some objects mention, such as a volume's ConfigMap. No schema says which fields are references, so
 * every text counts: a needless match only puts off a deletion.
 */
export class Mentions {
  readonly #byText = new Map<string, UntypedObject[]>();

  constructor(objects: Iterable<UntypedObject>) {
    for (const object of objects) {
      const { metadata: _metadata, status: _status, ...body } = object;
      const dependencies = annotation(object, dependsOnAnnotation).split(',');
      const names = dependencies.map((entry) => entry.slice(entry.lastIndexOf('/') + 1).trim());
      for (const text of new Set([...textsIn(body), ...names])) {
        if (!this.#byText.get(text)?.push(object)) this.#byText.set(text, [object]);
      }
    }
  }

  /** An object that mentions this one's name, and is not in another namespace. */
  of({ name, namespace }: ObjectRef): UntypedObject | undefined {
    return this.#byText
      .get(name)
      ?.find(({ metadata }) => !namespace || !metadata.namespace || metadata.namespace === namespace);
  }
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
