import { ForbiddenError, type Client, type KindName, type ObjectName, type UntypedObject } from '@sdk/core';
import { childController, jsonEqual, mapConcurrently, toMillis } from '@sdk/core/internal';
import { hasLabels, termsOf, type ObjectQuery, type ObjectSource } from '../readers/source.js';
import { Feed, isFatal, type FeedHost, type FeedScope } from './feed.js';
import type { LiveOptions } from './options.js';
import { idOf, refOf, type ObjectRef } from './ref.js';

/** An object to read, with its kind in full where that is known without discovery. */
export interface Target {
  readonly id: string;
  readonly ref: ObjectRef;
  readonly kind: KindName;
}

/** A source that calls back when anything that was read through it changes. */
export interface LiveSource extends ObjectSource {
  get(kind: KindName, name: ObjectName): Promise<UntypedObject | undefined>;
  list(kind: KindName, query: ObjectQuery, options?: { metadataOnly: boolean }): Promise<UntypedObject[]>;
}

type Wake = () => void;

// Up to this many objects of a kind in a namespace are fetched by name: they may stand among thousands of large ones.
const fewNames = 4;

/** What one run reads from the cluster. All reads of a kind in a namespace share a list and a watch. */
export class LiveObjects {
  readonly #controller: AbortController;
  readonly #host: FeedHost;
  readonly #feeds = new Map<Feed, Map<string, Map<Wake, ObjectQuery['labels'][]>>>();
  readonly #byId = new Map<string, Feed>();
  readonly #whole = new Map<string, Feed>();
  readonly #singles = new Map<string, number>();
  readonly #required = new Set<Feed>();
  #following = false;

  constructor(client: Client, { signal, pollInterval = 2000 }: LiveOptions) {
    const interval = Math.max(10, toMillis(pollInterval, 'pollInterval'));
    this.#controller = childController(signal);
    this.#host = {
      client,
      signal: this.#controller.signal,
      pollInterval: interval,
      onObject: (feed, before, after) => this.#wakeFor(feed, [before, after]),
      onHealth: (feed) => {
        if (this.#required.has(feed) && isFatal(feed)) this.#controller.abort(feed.error);
        for (const waiting of this.#feeds.get(feed)?.values() ?? []) for (const wake of waiting.keys()) wake();
      },
    };
  }

  /** Aborted by the caller, by `close`, or with an error that ends the run, such as a 403. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Reads the objects that the run is about. Not being allowed to is fatal, unless that is tolerated. */
  async load(targets: readonly Target[], { tolerateForbidden = false } = {}): Promise<void> {
    const groups = new Map<string, Target[]>();
    for (const target of targets) {
      const known = this.#byId.get(target.id);
      if (known && this.#required.has(known)) continue;
      const key = `${target.ref.apiVersion} ${target.ref.kind} ${target.ref.namespace}`;
      if (!groups.get(key)?.push(target)) groups.set(key, [target]);
    }
    const batches = [...groups.values()].flatMap((all) => (all.length > fewNames ? [all] : all.map((one) => [one])));
    await mapConcurrently(batches, 16, async (batch) => {
      const [{ kind, ref }] = batch as [Target];
      const feed = this.#open({ kind, namespace: ref.namespace, names: new Set(batch.map((one) => one.ref.name)) });
      for (const { id } of batch) this.#byId.set(id, feed);
      await feed.loaded;
      this.#required.add(feed);
      if (isFatal(feed) && !(tolerateForbidden && feed.error instanceof ForbiddenError)) this.close(feed.error);
      this.signal.throwIfAborted();
    });
  }

  /** The feed of a target that was loaded. With `wake`, the caller hears of its changes. */
  feedOf({ id, ref }: Target, wake?: Wake): Feed {
    const feed = this.#byId.get(id);
    if (!feed) throw new Error(`${id} was not loaded`);
    if (wake) this.#subscribe(feed, nameTerm(ref), wake);
    return feed;
  }

  source(wake: Wake): LiveSource {
    return {
      get: async (kind, { name, namespace = this.#host.client.namespace }) => {
        const feed = await this.#feedFor(refOf(kind, namespace, name), kind);
        this.#subscribe(feed, nameTerm({ name }), wake);
        return usable(feed).get({ name, namespace });
      },
      list: async (kind, query, { metadataOnly } = { metadataOnly: false }) => {
        const feed = this.#wholeFeed({ kind, namespace: query.namespace, metadataOnly });
        await feed.loaded;
        this.#subscribe(feed, query.namespace ? (termsOf(query).at(-1) ?? '') : anyObject, wake, query.labels);
        return usable(feed).candidates(query);
      },
    };
  }

  /** From now on, everything that is read is kept up to date. Until then nothing is watched. */
  follow(): void {
    if (this.#following) return;
    this.#following = true;
    for (const feed of this.#feeds.keys()) feed.follow();
  }

  close(reason: unknown = new Error('the run has ended')): void {
    this.#controller.abort(reason);
  }

  async #feedFor(ref: ObjectRef, kind: KindName): Promise<Feed> {
    const { namespace, name } = ref;
    const key = wholeKey({ kind, namespace });
    const singles = this.#singles.get(key) ?? 0;
    if (!this.#byId.has(idOf(ref)) && (singles >= fewNames || this.#whole.has(key))) {
      const whole = this.#wholeFeed({ kind, namespace });
      await whole.loaded;
      if (!whole.error) return whole;
    }
    let feed = this.#byId.get(idOf(ref));
    if (!feed) {
      this.#singles.set(key, singles + 1);
      this.#byId.set(idOf(ref), (feed = this.#open({ kind, namespace, names: new Set([name]) })));
    }
    await feed.loaded;
    return feed;
  }

  #wholeFeed(scope: FeedScope): Feed {
    let feed = this.#whole.get(wholeKey(scope));
    if (!feed) this.#whole.set(wholeKey(scope), (feed = this.#open(scope)));
    return feed;
  }

  #open(scope: FeedScope): Feed {
    const feed = new Feed(scope, this.#host);
    this.#feeds.set(feed, new Map());
    if (this.#following) feed.follow();
    return feed;
  }

  #subscribe(feed: Feed, term: string, wake: Wake, labels: ObjectQuery['labels'] = {}): void {
    const terms = this.#feeds.get(feed);
    const waiting = terms?.get(term) ?? new Map<Wake, ObjectQuery['labels'][]>();
    terms?.set(term, waiting);
    const known = waiting.get(wake) ?? [];
    if (!known.some((other) => jsonEqual(other, labels))) waiting.set(wake, [...known, labels]);
  }

  #wakeFor(feed: Feed, states: (UntypedObject | undefined)[]): void {
    const terms = this.#feeds.get(feed);
    if (!terms?.size) return;
    for (const object of states) {
      if (!object) continue;
      for (const term of [anyObject, nameTerm(object.metadata), ...termsOf(object.metadata)]) {
        for (const [wake, queries] of terms.get(term) ?? []) {
          if (queries.some((labels) => hasLabels(object, labels))) wake();
        }
      }
    }
  }
}

const anyObject = '*';

function nameTerm({ name }: ObjectName): string {
  return `#${name}`;
}

function wholeKey({ kind, namespace = '', metadataOnly = false }: FeedScope): string {
  return `${kind.apiVersion} ${kind.kind} ${namespace} ${metadataOnly}`;
}

function usable(feed: Feed): Feed {
  if (feed.error && !feed.unserved) throw feed.error;
  return feed;
}
