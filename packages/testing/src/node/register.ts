import type { Client } from '@sdk/core';
import { Node, StorageClass } from '@sdk/core/kinds';

export const NODE_NAME = 'simulated-node';
export const PROVISIONER = 'opsdk.dev/simulated';

/** Creates the Node, ready for ever, and the default StorageClass. */
export async function registerNode(client: Client, kubeletPort: number): Promise<void> {
  const { gitVersion } = (await client.request({ path: '/version' })) as { gitVersion: string };
  const labels = { 'kubernetes.io/hostname': NODE_NAME, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  const node = await client.create(Node, { metadata: { name: NODE_NAME, labels } });
  const capacity = { cpu: '1000', memory: '4Ti', pods: '100000' };
  const now = new Date().toISOString();
  const ready = { type: 'Ready', status: 'True', reason: 'KubeletReady', message: 'simulated: no container runs' };
  const status = {
    capacity,
    allocatable: capacity,
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } },
    conditions: [{ ...ready, lastHeartbeatTime: now, lastTransitionTime: now }],
    nodeInfo: { kubeletVersion: gitVersion, operatingSystem: 'linux', architecture: 'amd64' },
  };
  await client.patch(Node, node, { status }, { subresource: 'status' });
  await client.create(StorageClass, {
    metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: PROVISIONER,
    allowVolumeExpansion: true,
  });
}
