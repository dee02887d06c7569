import { createClient, type Kind, type KubeObject } from '@sdk/core';
import { Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service, StorageClass } from '@sdk/core/kinds';
import { type Script, scriptFor } from './behavior.js';
import { Follower, type FollowerHooks } from './follower.js';
import { startKubelet } from './kubelet.js';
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

  // The namespace is read afresh, so that a rule holds for every object that is created after it was set.
  async function scriptOf({ kind, metadata }: KubeObject, images: string[] = []): Promise<Script | undefined> {
    const namespace = await client.get(Namespace, metadata.namespace!);
    return scriptFor(kind, metadata, images, namespace.metadata);
  }

  function scriptOfPod(pod: Pod): Promise<Script | undefined> {
    return scriptOf(
      pod,
      [...(pod.spec.initContainers ?? []), ...pod.spec.containers].flatMap(({ image }) => image ?? []),
    );
  }

  await registerNode(client, await startKubelet(client, scriptOfPod, signal));

  const follow = <T extends KubeObject>(kind: Kind<T>, hooks: FollowerHooks<T>): Follower<T> =>
    new Follower(client, kind, { ...hooks, signal, log });
  const pods = follow(Pod, {
    async sync(pod) {
      if (hasEnded(pod) && !pod.metadata.deletionTimestamp) return;
      await syncPod(client, pod, await scriptOfPod(pod));
    },
  });
  const services = follow(Service, {
    async sync(service) {
      if (service.spec.type === 'LoadBalancer') await syncService(client, service, await scriptOf(service));
    },
  });
  const claims: Follower<PersistentVolumeClaim> = follow(PersistentVolumeClaim, {
    sync: async (claim) => syncClaim(client, claim, await scriptOf(claim)),
    changed({ metadata }) {
      pods.revisit((pod) => !pod.spec.nodeName && pod.metadata.namespace === metadata.namespace);
      volumes.revisit((volume) => volume.spec.claimRef?.uid === metadata.uid);
    },
  });
  const revisitPendingClaims = (): void => claims.revisit((claim) => claim.status?.phase !== 'Bound');
  const volumes = follow(PersistentVolume, {
    sync: (volume) => syncVolume(client, volume),
    changed: revisitPendingClaims,
  });
  follow(StorageClass, { changed: revisitPendingClaims });
  follow(Namespace, {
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
