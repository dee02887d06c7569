import type { KindName, MetadataInput, ObjectName } from '@sdk/core';
import { groupKindOf, keyOf } from '@sdk/core/internal';

/** An object from a server or from a file. */
export interface ReadableObject extends KindName {
  readonly metadata?: MetadataInput | undefined;
}

/** Narrows a list. */
export interface ObjectQuery {
  /** Every namespace if left out. */
  namespace?: string | undefined;
  /** Labels that an object must all have. */
  labels?: Readonly<Record<string, string>> | undefined;
}

/** Where readers find other objects, such as the Pods of a Deployment. */
export interface ObjectSource {
  get(kind: KindName, name: ObjectName): ReadableObject | undefined | Promise<ReadableObject | undefined>;
  /** May return more than `query.labels` selects: the readers filter again. */
  list(kind: KindName, query: ObjectQuery): Iterable<ReadableObject> | Promise<Iterable<ReadableObject>>;
}

/** The objects of one kind, by name and by label, so that finding the children of n parents is not quadratic. */
export class ObjectIndex<T extends ReadableObject> {
  readonly #byKey = new Map<string, T>();
  // Built at the first list: most kinds are never listed.
  #byTerm: Map<string, Set<T>> | undefined;

  get(name: ObjectName): T | undefined {
    return this.#byKey.get(keyOf(name));
  }

  set(name: ObjectName, object: T): void {
    this.delete(name);
    this.#byKey.set(keyOf(name), object);
    if (this.#byTerm) index(this.#byTerm, object);
  }

  delete(name: ObjectName): void {
    const old = this.get(name);
    if (!old) return;
    this.#byKey.delete(keyOf(name));
    if (!this.#byTerm) return;
    for (const term of termsOf(old.metadata)) {
      const members = this.#byTerm.get(term);
      if (members?.delete(old) && members.size === 0) this.#byTerm.delete(term);
    }
  }

  /** The objects of the namespace that have the query's rarest label. */
  candidates(query: ObjectQuery = {}): T[] {
    if (!query.namespace) return [...this.#byKey.values()];
    if (!this.#byTerm) {
      this.#byTerm = new Map();
      for (const object of this.#byKey.values()) index(this.#byTerm, object);
    }
    let fewest: Set<T> | undefined;
    for (const term of termsOf(query)) {
      const members = this.#byTerm.get(term);
      if (!members) return [];
      if (!fewest || members.size < fewest.size) fewest = members;
    }
    return [...(fewest ?? [])];
  }
}

/** The index entries under which an object is found, or which a query asks for. */
export function termsOf({ namespace = '', labels }: ObjectQuery = {}): string[] {
  return [namespace, ...Object.entries(labels ?? {}).map(([key, value]) => `${namespace}/${key}=${value}`)];
}

function index<T extends ReadableObject>(byTerm: Map<string, Set<T>>, object: T): void {
  for (const term of termsOf(object.metadata)) byTerm.set(term, (byTerm.get(term) ?? new Set<T>()).add(object));
}

/** A source over objects in hand, such as the output of `kubectl get all -o yaml`. */
export function objectsFrom(objects: Iterable<ReadableObject>): ObjectSource {
  const kinds = new Map<string, ObjectIndex<ReadableObject>>();
  for (const object of objects) {
    const { name, namespace } = object.metadata ?? {};
    if (!name) continue;
    const groupKind = groupKindOf(object);
    const ofKind = kinds.get(groupKind) ?? new ObjectIndex();
    kinds.set(groupKind, ofKind);
    // A file may leave out the namespace, which then is the same for all who do.
    ofKind.set({ name, namespace }, object);
  }
  return {
    get: (kind, name) => kinds.get(groupKindOf(kind))?.get(name),
    list: (kind, query) => kinds.get(groupKindOf(kind))?.candidates(query) ?? [],
  };
}

export function hasLabels(object: ReadableObject, labels: ObjectQuery['labels']): boolean {
  return Object.entries(labels ?? {}).every(([key, value]) => object.metadata?.labels?.[key] === value);
}
