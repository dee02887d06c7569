import { type Client, ConflictError, ConnectionError, type Kind, type KubeObject, NotFoundError } from '@sdk/core';
import { keyOf, pause } from '@sdk/core/internal';

export interface FollowerHooks<T> {
  /** Called for one object at a time, after each change of it. */
  sync?: (object: T) => Promise<void>;
  /** Called on every change, deletions too. */
  changed?: (object: T) => void;
}

interface FollowerOptions<T> extends FollowerHooks<T> {
  signal: AbortSignal;
  log: (message: string) => void;
}

const RETRY_MS = 500;

/**
 * Follows the objects of one kind. It is far simpler than the SDK's cache and controller, and on purpose shares nothing
 * with them: it is the ground that they are tested on.
 */
export class Follower<T extends KubeObject> {
  readonly #options: FollowerOptions<T>;
  readonly #dirty = new Set<string>();
  readonly #complaints = new Map<string, string>();
  #objects = new Map<string, T>();
  #working = false;

  constructor(client: Client, kind: Kind<T>, options: FollowerOptions<T>) {
    this.#options = options;
    void this.#follow(client, kind);
  }

  /** Syncs these objects again. */
  revisit(chosen: (object: T) => boolean): void {
    for (const [key, object] of this.#objects) if (chosen(object)) this.#enqueue(key);
  }

  async #follow(client: Client, kind: Kind): Promise<void> {
    const { signal, changed } = this.#options;
    while (!signal.aborted) {
      try {
        const { items, resourceVersion } = await client.snapshot(kind, { signal });
        const before = [...this.#objects.values()];
        this.#objects = new Map(items.map((object) => [keyOf(object.metadata), object as T]));
        for (const object of [...before, ...this.#objects.values()]) changed?.(object);
        this.revisit(() => true);
        for await (const { type, object } of client.watch(kind, { resourceVersion, signal })) {
          if (type === 'BOOKMARK') continue;
          const key = keyOf(object.metadata);
          if (type === 'DELETED') this.#objects.delete(key);
          else this.#objects.set(key, object as T);
          changed?.(object as T);
          this.#enqueue(key);
        }
      } catch {
        // The API server may be restarting. Whatever it was, listing again mends it.
      }
      await pause(RETRY_MS, signal);
    }
  }

  #enqueue(key: string): void {
    if (!this.#options.sync) return;
    this.#dirty.add(key);
    if (!this.#working) void this.#work();
  }

  async #work(): Promise<void> {
    const { sync, signal, log } = this.#options;
    this.#working = true;
    for (const key of this.#dirty) {
      this.#dirty.delete(key);
      const object = this.#objects.get(key);
      try {
        if (object && !signal.aborted) await sync?.(object);
        this.#complaints.delete(key);
      } catch (error) {
        if (signal.aborted) break;
        const { message } = error as Error;
        const passing = [ConflictError, NotFoundError, ConnectionError].some((type) => error instanceof type);
        if (!passing && this.#complaints.get(key) !== message)
          log(`Simulated node, ${object?.kind} ${key}: ${message}`);
        this.#complaints.set(key, message);
        void pause(RETRY_MS, signal).then(() => this.#enqueue(key));
      }
    }
    this.#working = false;
  }
}
