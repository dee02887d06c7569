import { createClient, type KubeObject } from '@sdk/core';
import { Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service, StorageClass } from '@sdk/core/kinds';
import { type Script, scriptFor } from './behavior.js';
import { Follower } from './follower.js';
import { syncService } from './load-balancers.js';
import { hasEnded } from './pod-status.js';
import { syncPod } from './pods.js';
import { registerNode } from './register.js';
import { syncClaim, syncVolume } from './storage.js';

/** Runs the simulated node in this process, and returns what stops it. It takes its orders from the cluster alone. */
export async function startNode(kubeconfig: string, log: (message: string) => void): Promise<() => void> {
  const stop = new AbortController();
  const { signal } = stop;
  const client = (await createClient({ kubeconfig })).with({ signal, fieldManager: 'simulated-node' });
  await registerNode(client);

  // The namespace is read afresh, so that a rule holds for every object that is created after it was set.
  async function scriptOf({ kind, metadata }: KubeObject, images: string[] = []): Promise<Script | undefined> {
    const namespace = await client.get(Namespace, metadata.namespace!);
    return scriptFor(kind, metadata, images, namespace.metadata);
  }

  const shared = { signal, log };
  const pods = new Follower<Pod>(client, Pod, {
    ...shared,
    async sync(pod) {
      if (hasEnded(pod) && !pod.metadata.deletionTimestamp) return;
      const images = [...(pod.spec.initContainers ?? []), ...pod.spec.containers].flatMap(({ image }) => image ?? []);
      await syncPod(client, pod, await scriptOf(pod, images));
    },
  });
  const services = new Follower<Service>(client, Service, {
    ...shared,
    async sync(service) {
      if (service.spec.type === 'LoadBalancer') await syncService(client, service, await scriptOf(service));
    },
  });
  const claims: Follower<PersistentVolumeClaim> = new Follower<PersistentVolumeClaim>(client, PersistentVolumeClaim, {
    ...shared,
    sync: async (claim) => syncClaim(client, claim, await scriptOf(claim)),
    changed({ metadata }) {
      pods.revisit((pod) => !pod.spec.nodeName && pod.metadata.namespace === metadata.namespace);
      volumes.revisit((volume) => volume.spec.claimRef?.uid === metadata.uid);
    },
  });
  const revisitPendingClaims = (): void => claims.revisit((claim) => claim.status?.phase !== 'Bound');
  const volumes = new Follower<PersistentVolume>(client, PersistentVolume, {
    ...shared,
    sync: (volume) => syncVolume(client, volume),
    changed: revisitPendingClaims,
  });
  void new Follower<StorageClass>(client, StorageClass, { ...shared, changed: revisitPendingClaims });
  void new Follower<Namespace>(client, Namespace, {
    ...shared,
    changed({ metadata: { name } }) {
      const inside = ({ metadata }: KubeObject): boolean => metadata.namespace === name;
      for (const follower of [pods, claims, services]) follower.revisit(inside);
    },
  });

  return () => {
    stop.abort();
    client.close();
  };
}
