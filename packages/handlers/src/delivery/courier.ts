import {
  UnknownKindError,
  type KindName,
  type KubeObject,
  type OwnerReference,
  type Pass,
  type Runtime,
} from '@sdk/core';
import { describePruned, groupKindOf, isMap, jsonEqual, keyOf, namesOf, type Edit } from '@sdk/core/internal';
import { partsOf } from '../define/filters.js';
import { Batcher, receiverId, type Delivered, type Receiver } from './batch.js';
import { editFor } from './result.js';
import { makesEntries, placeOf, type OwnersTarget, type Relatives, type RemoteTarget } from './target.js';

/** A handled object's own entry in another object's status. */
export interface Entry {
  receiver: Receiver;
  place: readonly string[];
  /** The receiver was found through an owner reference. */
  owned: boolean;
}

type Sender = Pick<Pass, 'object' | 'log' | 'event'>;

export function entryId({ receiver, place }: Entry): string {
  return `${receiverId(receiver)} ${JSON.stringify(place)}`;
}

/** The owner references that a target covers. */
export function ownersFor({ kind }: OwnersTarget, { metadata }: KubeObject): OwnerReference[] {
  return (metadata.ownerReferences ?? []).filter((owner) => !kind || groupKindOf(owner) === groupKindOf(kind));
}

/** Takes results to other objects than the handled one. */
export class Courier {
  readonly #runtime: Runtime;
  readonly #batcher: Batcher;
  readonly #watched = new Set<string>();
  /** The handlers that have been reported for an object without an owner. */
  readonly #reported = new Set<string>();

  constructor(runtime: Runtime, workers: number) {
    this.#runtime = runtime;
    this.#batcher = new Batcher(runtime.client, workers);
  }

  /** Delivers a result, and returns the entries that now hold it. */
  async deliver(sender: Sender, id: string, targets: readonly RemoteTarget[], result: unknown): Promise<Entry[]> {
    const deliveries = targets.map(async (target) => {
      const entries = await this.entriesFor(sender.object, id, target);
      if (entries.length === 0 && target.type === 'owners' && !this.#reported.has(id)) {
        this.#reported.add(id);
        const owner = target.kind ? `owner of kind ${target.kind.kind}` : 'owner';
        sender.log.warn(
          `The result of "${id}" goes nowhere: the object has no ${owner}. This is logged once for the handler.`,
        );
      }
      await allSettled(entries.map((entry) => this.#put(sender, entry, result)));
      return makesEntries(target) && result !== null ? entries : [];
    });
    return (await allSettled(deliveries)).flat();
  }

  async remove(entries: readonly Entry[]): Promise<void> {
    await allSettled(entries.map(({ receiver, place }) => this.#edit(receiver, editFor(place, null))));
  }

  /** Where a target puts the results for this object now. */
  async entriesFor(object: KubeObject, id: string, target: RemoteTarget): Promise<Entry[]> {
    const { name, namespace } = object.metadata;
    const receivers =
      target.type === 'owners'
        ? await Promise.all(
            ownersFor(target, object).map((owner) =>
              this.#receivers(target.kind ?? owner, [{ name: owner.name, namespace }], owner.uid),
            ),
          )
        : [
            await this.#relatives(
              target.kind,
              typeof target.via === 'function' ? await target.via(partsOf(object)) : target.via,
              namespace,
            ),
          ];
    return receivers
      .flat()
      .map((receiver) => ({ receiver, place: placeOf(target, id, name), owned: target.type === 'owners' }));
  }

  /** Starts the cache of a kind that receives results, so that a delivery that changes nothing costs no request. */
  watch(kind: KindName): void {
    this.#watched.add(`${kind.apiVersion} ${kind.kind}`);
    this.#runtime.cache.watch(kind);
  }

  async #relatives(kind: KindName, found: Relatives, namespace: string | undefined): Promise<Receiver[]> {
    if (!(isMap(found) && 'labelSelector' in found)) {
      const names = namesOf(found as Exclude<Relatives, { labelSelector: unknown }>);
      return this.#receivers(
        kind,
        names.map(({ name, namespace: given }) => ({ name, namespace: given ?? namespace })),
        undefined,
      );
    }
    const { labelSelector, namespace: given } = found as Extract<Relatives, { labelSelector: unknown }>;
    const { cache, client, namespaces, signal } = this.#runtime;
    const filter = { labelSelector, namespace: given ?? namespace };
    const covered = filter.namespace === undefined || (namespaces?.includes(filter.namespace) ?? true);
    if (covered) await cache.watch(kind).whenSynced({ signal });
    const objects = covered
      ? cache.watch(kind).list(filter)
      : await client.list(kind, { ...filter, metadataOnly: true });
    return this.#receivers(
      kind,
      objects.map(({ metadata: { name, namespace: found } }) => ({ name, namespace: found })),
      undefined,
    );
  }

  async #receivers(
    name: KindName,
    names: { name: string; namespace: string | undefined }[],
    uid: string | undefined,
  ): Promise<Receiver[]> {
    try {
      const kind = await this.#runtime.client.resolve(name);
      return names.map((each) => ({
        kind,
        uid,
        name: each.name,
        namespace: kind.namespaced ? each.namespace : undefined,
      }));
    } catch (error) {
      // With its CRD, every object of the kind is gone.
      if (error instanceof UnknownKindError) return [];
      throw error;
    }
  }

  async #put(sender: Sender, { receiver, place }: Entry, result: unknown): Promise<void> {
    const delivered = await this.#edit(receiver, editFor(place, result));
    const about = `${receiver.kind.kind} ${keyOf(receiver)}`;
    if (!delivered) return sender.log.debug(`${about} does not exist, and gets no result`);
    // A batch holds other objects' results too.
    const lost = delivered.pruned.filter((path) => place.every((key, i) => i >= path.length || path[i] === key));
    if (lost.length === 0) return;
    const message = `${about}: ${describePruned(lost)}`;
    sender.log.warn(message);
    sender.event({ type: 'Warning', reason: 'StatusPruned', message });
  }

  #edit(receiver: Receiver, edit: Edit): Promise<Delivered> {
    const { kind, uid } = receiver;
    const cached = (): KubeObject | undefined =>
      this.#watched.has(`${kind.apiVersion} ${kind.kind}`) ? this.#runtime.cache.watch(kind).get(receiver) : undefined;
    const object = cached();
    const settled = object && (uid ?? object.metadata.uid) === object.metadata.uid && jsonEqual(edit(object), object);
    return settled ? Promise.resolve({ pruned: [] }) : this.#batcher.edit(receiver, cached, edit);
  }
}

/** As `Promise.all`, but it waits for all even after a failure, so that nothing is still under way at the retry. */
async function allSettled<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
