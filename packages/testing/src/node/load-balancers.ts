import type { Client } from '@sdk/core';
import { Service } from '@sdk/core/kinds';
import { addressOf } from './address.js';
import type { Script } from './behavior.js';

/** Gives a Service of type LoadBalancer an address, if it was asked for. Without a cloud, a real cluster gives none. */
export async function syncService(client: Client, service: Service, script: Script | undefined): Promise<void> {
  if (script?.behavior !== 'ready' || service.status?.loadBalancer?.ingress?.length) return;
  // From the range that is set aside for benchmarks, and is routed nowhere.
  const ingress = [{ ip: addressOf('198.18', service.metadata.uid) }];
  await client.patch(Service, service, { status: { loadBalancer: { ingress } } }, { subresource: 'status' });
}
