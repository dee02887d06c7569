import type { CachedKind, KindName, RunningController, UntypedKind, UntypedObject } from '@sdk/core';
import { keyOf, nameOf, parseSelector, selectorMatcher } from '@sdk/core/internal';
import { kindKey } from '../kinds/kind-schema.js';
import type { Lookup } from '../pass/objects.js';
import type { Interests } from './interests.js';

/** Selectors that an instance computes could ask for any number of indexes. Past this, they share the coarsest. */
const MOST_INDEXES = 16;

type LabelIndex = { readonly keys: readonly string[]; readonly find: (token: string) => UntypedObject[] };

interface Watched {
  readonly view: CachedKind<UntypedObject>;
  /** By the label keys that a selector fixes. */
  readonly indexes: Map<string, LabelIndex>;
}

/** Reads the objects that instances refer to and do not own. Each read also subscribes its instance to their changes. */
export class References {
  readonly #watched = new Map<string, Watched>();

  constructor(
    private readonly controller: RunningController<UntypedKind>,
    private readonly interests: Interests,
  ) {}

  /** With `fixedName`, all instances ask for the same name, so no other object of the kind is watched. */
  async read(
    instance: string,
    kind: KindName,
    lookup: Lookup,
    options: { fixedName?: boolean; signal: AbortSignal },
  ): Promise<UntypedObject[]> {
    const onlyName = options.fixedName && 'name' in lookup && /^[\w.:-]+$/.test(lookup.name) ? lookup.name : undefined;
    const watched = this.#watch(kind, onlyName);
    await watched.view.whenSynced({ signal: options.signal });
    if ('name' in lookup) {
      this.interests.add(instance, nameToken(kind, lookup));
      const object = watched.view.get(lookup);
      return object ? [object] : [];
    }
    const fixed = parseSelector(lookup.selector).filter(
      ({ operator, values }) => operator === 'In' && values?.length === 1,
    );
    const wanted = Object.fromEntries(fixed.map(({ key, values }) => [key, values![0]!]));
    const { keys, find } = indexFor(watched, kind, Object.keys(wanted).sort());
    const token = labelToken(kind, lookup.namespace, keys, wanted);
    this.interests.add(instance, token);
    const matches = selectorMatcher(lookup.selector);
    return find(token)
      .filter(({ metadata }) => matches(metadata.labels))
      .sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  }

  #watch(kind: KindName, onlyName: string | undefined): Watched {
    const key = `${kindKey(kind)} ${onlyName ?? ''}`;
    const known = this.#watched.get(key);
    if (known) return known;
    const indexes = new Map<string, LabelIndex>();
    const view = this.controller.watch({
      kind,
      fieldSelector: onlyName && `metadata.name=${onlyName}`,
      map: (object) => {
        const byLabels = [...indexes.values()].flatMap(({ keys }) => labelTokens(kind, keys, object));
        return this.interests.instancesOf([nameToken(kind, object.metadata), ...byLabels]).map(nameOf);
      },
    });
    this.#watched.set(key, { view, indexes });
    return { view, indexes };
  }
}

export function nameToken(kind: KindName, name: { name: string; namespace?: string | undefined }): string {
  return `${kindKey(kind)} ${keyOf(name)}`;
}

function indexFor({ view, indexes }: Watched, kind: KindName, wanted: readonly string[]): LabelIndex {
  const keys = indexes.has(wanted.join()) || indexes.size < MOST_INDEXES ? wanted : [];
  const index = indexes.get(keys.join()) ?? { keys, find: view.index((object) => labelTokens(kind, keys, object)) };
  indexes.set(keys.join(), index);
  return index;
}

/** An object is found from its own namespace, and from all namespaces. */
function labelTokens(
  kind: KindName,
  keys: readonly string[],
  { metadata: { namespace, labels = {} } }: UntypedObject,
): string[] {
  if (!keys.every((key) => Object.hasOwn(labels, key))) return [];
  return (namespace ? [namespace, undefined] : [undefined]).map((from) => labelToken(kind, from, keys, labels));
}

function labelToken(
  kind: KindName,
  namespace: string | undefined,
  keys: readonly string[],
  labels: Record<string, string>,
): string {
  return `${kindKey(kind)} in ${namespace ?? ''} ${keys.map((key) => `${key}=${labels[key]}`).join()}`;
}
