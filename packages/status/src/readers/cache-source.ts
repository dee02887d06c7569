import type { Cache, CachedKind, KindName, KubeObject } from '@sdk/core';
import { termsOf, type ObjectSource } from './source.js';

const byTerm = ({ metadata }: KubeObject): string[] => termsOf(metadata);

/**
 * A source over an operator's cache. A kind is watched from the first time that a reader asks for it, so the operator
 * needs the right to list and watch it. Without that right, the built-in rules judge a workload without its Pods.
 */
export function objectsFromCache(cache: Cache): ObjectSource {
  const indexes = new WeakMap<CachedKind, (term: string) => KubeObject[]>();
  const viewOf = async (kind: KindName): Promise<CachedKind> => {
    const view = cache.watch(kind) as CachedKind;
    await view.whenSynced();
    return view;
  };
  return {
    get: async (kind, name) => (await viewOf(kind)).get(name),
    async list(kind, query) {
      const view = await viewOf(kind);
      if (!query.namespace) return view.list();
      const lookUp = indexes.get(view) ?? view.index(byTerm);
      indexes.set(view, lookUp);
      const [namespace = '', ...labels] = termsOf(query);
      return (labels.length > 0 ? labels : [namespace]).map(lookUp).reduce((a, b) => (b.length < a.length ? b : a));
    },
  };
}
