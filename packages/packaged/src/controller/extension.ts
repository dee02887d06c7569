import type { CachedKind, Duration, Extension, KindName, Permission } from '@sdk/core';
import { controllerPermissions, groupKindOf, keyOf, toMillis } from '@sdk/core/internal';
import { ConfigMap, PersistentVolumeClaim, Pod, ReplicaSet, Secret, StorageClass } from '@sdk/core/kinds';
import { createReaders, current, defineReader, jobCompleted } from '@sdk/status';
import type { Reader, Readers } from '@sdk/status';
import { Instance, Operator, OperatorVersion } from '../api/kinds.js';
import { FINALIZER } from '../api/names.js';
import { owningInstance } from '../api/objects.js';
import type { InstanceObject } from '../api/objects.js';
import { Reconciler } from './reconciler.js';
import { idOf } from './site.js';
import { Watched } from './watched.js';

/** Options of {@link packages}. */
export interface PackagesOptions {
  /** What healthy means. Behind your own readers, Jobs are waited to completion. */
  readers?: Readers | undefined;
  /** How long a plan may finish no step before a waiting change replaces it. Default: 5 minutes. */
  stuckAfter?: Duration | undefined;
  /** The kinds that your packages apply, for the generated RBAC. It limits nothing by itself. */
  kinds?: readonly KindName[] | undefined;
  /** Instances that are worked on at once. Default: 16. */
  concurrency?: number | undefined;
}

/** Such a claim is bound only once a Pod uses it, and that Pod may be in a later step. */
function claimAwaitingItsPod(): Reader {
  return defineReader(PersistentVolumeClaim, async ({ metadata, spec, status }, { get }) => {
    if (status?.phase !== 'Pending' || metadata.deletionTimestamp || !spec.storageClassName) return undefined;
    const storage = await get(StorageClass, { name: spec.storageClassName }).catch(() => undefined);
    return storage?.volumeBindingMode === 'WaitForFirstConsumer' ? current('waits for its first Pod') : undefined;
  });
}

function permissionsFor(kinds: readonly KindName[]): Permission[] {
  const manage = ['get', 'list', 'watch', 'create', 'patch', 'delete'];
  return [
    ...controllerPermissions({ for: Instance }),
    { kind: Instance, subresource: 'finalizers', verbs: ['update'] },
    ...[OperatorVersion, ReplicaSet].map((kind) => ({ kind, verbs: ['list', 'watch'] })),
    ...[Instance, ConfigMap, Secret, Pod, ...kinds].map((kind) => ({ kind, verbs: manage })),
    { kind: Pod, subresource: 'exec', verbs: ['get', 'create'] },
    ...(kinds.some((kind) => groupKindOf(kind) === 'PersistentVolumeClaim')
      ? [{ kind: StorageClass, verbs: ['get'] }]
      : []),
  ];
}

/** The OperatorVersions that an instance depends on, by key. */
function versionsOf({ metadata: { namespace }, spec, status }: InstanceObject): string[] {
  const names = new Set([spec.operatorVersion.name, status?.run?.operatorVersion ?? spec.operatorVersion.name]);
  return [...names].map((name) => keyOf({ name, namespace }));
}

/**
 * The controller of packaged operators, as an extension: `operator.use(packages({ readers }))`. It runs the plans of
 * every `kudo.dev/v1beta1` Instance in the operator's namespaces.
 */
export function packages(options: PackagesOptions = {}): Extension {
  const stuckAfter = toMillis(options.stuckAfter ?? '5m', 'stuckAfter');
  const readers = (options.readers ?? createReaders()).withDefaults([jobCompleted(), claimAwaitingItsPod()]);
  return {
    name: 'packages',
    crds: [Operator, OperatorVersion, Instance],
    uses: permissionsFor(options.kinds ?? []),
    setup(runtime) {
      // The same watches as the controller's own: the cache shares them.
      const instances: CachedKind<InstanceObject> = runtime.cache.watch(Instance);
      const versions = runtime.cache.watch(OperatorVersion);
      const usersOf = instances.index(versionsOf);
      const claimants = instances.index(({ status }) =>
        status?.resources?.filter(({ role }) => role === 'cluster').map((entry) => idOf(entry, entry.name)),
      );
      const controller = runtime.control({
        name: 'packages',
        for: Instance,
        concurrency: options.concurrency,
        watches: [
          { kind: OperatorVersion, map: ({ metadata }) => usersOf(keyOf(metadata)) },
          { kind: Instance, map: (child) => owningInstance(child)?.name },
        ],
        reconcile: (pass): Promise<void> => reconciler.reconcile(pass),
        finalize: (pass): Promise<void> => reconciler.finalize(pass),
        finalizer: {
          name: FINALIZER.cleanup,
          optional: true,
          when: (instance): boolean => reconciler.needsCleanup(instance),
        },
      });
      const watched = new Watched(controller, (object): void => reconciler.deleted(object));
      const reconciler = new Reconciler({ readers, watched, instances, versions, claimants }, stuckAfter);
    },
  };
}
