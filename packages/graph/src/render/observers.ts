import { UnknownKindError, type Client, type Manifest } from '@sdk/core';
import { groupKindOf, selectorMatcher } from '@sdk/core/internal';
import type { Observer } from './render.js';

/** Looks among the given objects, and then asks the cluster if there is one. An object without a namespace is in all. */
export function createObserver(objects: readonly Manifest[], client?: Client): Observer {
  return async (kind, lookup) => {
    const matches = 'selector' in lookup ? selectorMatcher(lookup.selector) : undefined;
    const given = objects.filter(({ metadata, ...type }) => {
      const elsewhere = metadata.namespace && lookup.namespace && metadata.namespace !== lookup.namespace;
      if (groupKindOf(type) !== groupKindOf(kind) || elsewhere) return false;
      return 'name' in lookup ? metadata.name === lookup.name : matches?.(metadata.labels);
    });
    if (given.length > 0 || !client) return given;
    try {
      if ('selector' in lookup)
        return await client.list(kind, { namespace: lookup.namespace, labelSelector: lookup.selector });
      const live = await client.find(kind, lookup);
      return live ? [live] : [];
    } catch (error) {
      if (error instanceof UnknownKindError) return [];
      throw error;
    }
  };
}
