import { UnknownKindError } from '@sdk/core';
import type { CachedKind, KindName, KubeObject, Pass, UntypedObject } from '@sdk/core';
import { groupKindOf, keyOf, withFinalizer } from '@sdk/core/internal';
import type { Readers, Verdict } from '@sdk/status';
import { FINALIZER } from '../api/names.js';
import type { InstanceObject, OperatorVersionObject, Tracked } from '../api/objects.js';
import type { View, Watched } from './watched.js';

/** What all passes share. */
export interface Shared {
  readers: Readers;
  watched: Watched;
  instances: CachedKind<InstanceObject>;
  versions: CachedKind<OperatorVersionObject>;
  /** The instances that track an object at cluster scope, by {@link idOf}. */
  claimants: (id: string) => InstanceObject[];
}

export const idOf = (object: KindName, name: string): string => `${groupKindOf(object)}/${name}`;

/** One instance's part of the cluster, for the length of one pass. */
export class Site {
  readonly pass: Pass<InstanceObject>;
  readonly instance: InstanceObject;
  readonly namespace: string;
  readonly shared: Shared;
  /** Set by a task that waits for something whose change will start no pass. */
  polls = false;
  readonly #tracked: Map<string, Tracked>;

  constructor(pass: Pass<InstanceObject>, shared: Shared) {
    this.pass = pass;
    this.instance = pass.object;
    this.namespace = pass.namespace ?? '';
    this.shared = shared;
    this.#tracked = new Map(this.instance.status?.resources?.map((entry) => [idOf(entry, entry.name), entry]));
  }

  get tracked(): Tracked[] {
    return [...this.#tracked.keys()].sort().map((id) => this.#tracked.get(id)!);
  }

  view(kind: KindName): Promise<View> {
    return this.shared.watched.view(this.pass.client, kind);
  }

  /** As `view`, but undefined for a kind that the server does not serve. */
  async servedView(kind: KindName): Promise<View | undefined> {
    try {
      return await this.view(kind);
    } catch (error) {
      if (error instanceof UnknownKindError) return undefined;
      throw error;
    }
  }

  /** An object that an instance made, from the cache. */
  cached(view: View, name: string): UntypedObject | undefined {
    return view.objects.get({ name, namespace: this.namespace });
  }

  /** Any object. Only one that no instance made costs a request. */
  async find(view: View, name: string): Promise<UntypedObject | undefined> {
    return this.cached(view, name) ?? this.pass.client.find(view.kind, name);
  }

  /** The readers' verdict. Of other objects they can list this instance's, and get any. */
  read(object: KubeObject): Promise<Verdict> {
    const { client, signal } = this.pass;
    return this.shared.readers.read(object, {
      signal,
      recheckAfter: (delay) => this.pass.requeueAfter(delay),
      objects: {
        list: async (kind) => (await this.servedView(kind))?.madeBy(keyOf(this.instance.metadata)) ?? [],
        get: (kind, name) => {
          this.polls = true;
          return client.find(kind, name);
        },
      },
    });
  }

  trackWorkload({ apiVersion, kind, metadata: { name } }: KubeObject): void {
    this.#tracked.set(idOf({ apiVersion, kind }, name), { apiVersion, kind, name, role: 'workload' });
  }

  /** Stores the names of objects at cluster scope before they are made, so that a crash in between leaks none. */
  async trackAtClusterScope(objects: readonly (KindName & { name: string })[]): Promise<void> {
    const fresh = objects.filter((object) => !this.#tracked.has(idOf(object, object.name)));
    if (fresh.length === 0) return;
    for (const { apiVersion, kind, name } of fresh) {
      this.#tracked.set(idOf({ apiVersion, kind }, name), { apiVersion, kind, name, role: 'cluster' });
    }
    this.pass.edit((instance) => withFinalizer(instance, FINALIZER.clusterScoped, true));
    await this.#store();
    this.pass.patchStatus({ resources: this.tracked });
    await this.#store();
  }

  async #store(): Promise<void> {
    const exists = await this.pass.flush();
    const { finalizers = [] } = this.pass.object.metadata;
    if (exists && Object.values(FINALIZER).some((finalizer) => finalizers.includes(finalizer))) return;
    throw new Error('the instance is being deleted');
  }

  forget(kind: KindName, name: string): void {
    this.#tracked.delete(idOf(kind, name));
  }

  warn(reason: string, message: string): void {
    this.pass.log.warn(message);
    this.pass.event({ type: 'Warning', reason, message });
  }
}
