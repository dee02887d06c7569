import { fileURLToPath } from 'node:url';
import type { Client, Manifest } from '@sdk/core';
import { installPackage } from '@sdk/packaged';
import { loadManifests, waitFor } from '@sdk/status';
import { readers } from '../readers.js';

const fileOf = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Stores the search package in the client's namespace, waits until the kind Shop is served, and applies the example. */
export async function applyExample(client: Client, signal?: AbortSignal): Promise<Manifest> {
  const [shop] = (await loadManifests(fileOf('example.yaml'))) as [Manifest];
  await installPackage(client, fileOf('packages/search'), { skipInstance: true });
  const graph = { apiVersion: 'kro.run/v1alpha1', kind: 'ResourceGraphDefinition', name: 'shops.sample.opsdk.dev' };
  await waitFor(client, [graph], { readers, signal, timeout: '1m' });
  return client.apply(shop, { force: true, signal });
}
