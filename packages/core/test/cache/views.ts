import { createCache, type Cache, type CachedKind, type Client } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { eventually, type FaultProxy } from '@sdk/testing';
import { onTestFinished } from 'vitest';

/** A cache of the client's namespace, which stops with the test. */
export function cacheOf(client: Client): Cache {
  const cache = createCache(client, { namespaces: [client.namespace] });
  onTestFinished(() => cache.stop());
  return cache;
}

/** A list that gains a line such as `added a` for each event. */
export function eventsOf(view: Pick<CachedKind, 'subscribe'>): string[] {
  const events: string[] = [];
  view.subscribe(({ type, object }) => events.push(`${type} ${object.metadata.name}`));
  return events;
}

/** A view of ConfigMaps through the proxy, once its watch is open. */
export async function watching(proxy: FaultProxy, scope?: Parameters<Cache['watch']>[1]) {
  const cache = cacheOf(proxy.client);
  const view = cache.watch(ConfigMap, scope);
  const events = eventsOf(view);
  await eventually(() => proxy.watches().length === 1);
  return { cache, view, events };
}
