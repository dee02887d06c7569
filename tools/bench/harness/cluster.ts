import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, KindName, ObjectOf } from '@sdk/core';
import { type Cluster, type ClusterOptions, startCluster } from '@sdk/testing';

/** Gives `work` a control plane of its own, with no controllers and no node unless the options say so. */
export async function onFreshCluster<T>(options: ClusterOptions, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = await startCluster({ controllers: false, node: false, ...options });
  try {
    return await work(cluster);
  } finally {
    await cluster.stop();
  }
}

/** Calls `listener` with each version of each object from now on, until `signal` aborts. */
export async function follow<K extends KindName>(
  client: Client,
  kind: K,
  signal: AbortSignal,
  listener: (object: ObjectOf<K>) => void,
): Promise<void> {
  let { resourceVersion } = await client.snapshot(kind, { metadataOnly: true });
  const watch = async (): Promise<void> => {
    // The server hangs up on a watcher that falls behind.
    while (!signal.aborted) {
      for await (const { type, object } of client.watch(kind, { resourceVersion, signal })) {
        resourceVersion = object.metadata.resourceVersion!;
        if (type !== 'BOOKMARK') listener(object);
      }
    }
  };
  watch().catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}

/** Waits for a condition of this process's own memory, at next to no cost to what is measured. */
export async function until(what: string, done: () => boolean, everyMs = 20): Promise<void> {
  const deadline = performance.now() + 15 * 60_000;
  while (!done()) {
    if (performance.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
    await sleep(everyMs, undefined, { ref: false });
  }
}
