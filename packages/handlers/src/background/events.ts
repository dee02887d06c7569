import type { CacheEvent, UntypedObject } from '@sdk/core';
import { describeFailure, messageOf } from '@sdk/core/internal';
import { matches } from '../define/handler.js';
import { attempt } from '../run/attempt.js';
import { DEFAULT_CONCURRENCY, type Engine } from '../run/engine.js';
import { Memory } from '../run/memory.js';
import { BackgroundScene } from './scene.js';

/** Runs the `event` handlers: for one object in the order of its events, and never a second time for one event. */
export class EventRunner {
  readonly #engine: Engine;
  /** By uid: the end of the line of that object's events. */
  readonly #tails = new Map<string, Promise<void>>();

  /** The objects that wait for their turn, as a first list brings all at once. */
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#free = engine.registry.concurrency ?? DEFAULT_CONCURRENCY;
  }

  /** Call before the object's memory is dropped, so that its last event still finds the memo. */
  push(event: CacheEvent<UntypedObject>): void {
    const { uid } = event.object.metadata;
    const memory =
      event.type === 'deleted' ? (this.#engine.memories.get(uid) ?? new Memory()) : this.#engine.memoryOf(event.object);
    const tail: Promise<void> = (this.#tails.get(uid) ?? Promise.resolve())
      .then(() => this.#inTurn(() => this.#handle(event, memory)))
      .then(() => {
        if (this.#tails.get(uid) === tail) this.#tails.delete(uid);
      });
    this.#tails.set(uid, tail);
  }

  async ended(): Promise<void> {
    await Promise.all(this.#tails.values());
  }

  async #inTurn(work: () => Promise<void>): Promise<void> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    await work();
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next();
    else this.#free++;
  }

  async #handle({ type, object, old, initial }: CacheEvent<UntypedObject>, memory: Memory): Promise<void> {
    const { signal } = this.#engine.runtime;
    const scene = new BackgroundScene(this.#engine, memory, { object, spec: object.spec }, signal);
    for (const handler of this.#engine.handlersOf('event')) {
      try {
        if (signal.aborted || !matches(handler, object)) continue;
      } catch (error) {
        scene.log.error(
          { err: describeFailure(error, object, '').bug },
          `${handler.id}: its filter failed: ${messageOf(error)}`,
        );
        continue;
      }
      const once = {
        ...handler,
        options: { ...handler.options, errors: handler.options.errors ?? 'permanent', retries: 1 },
      };
      await attempt(once, {}, scene, { fields: { type: initial && type === 'added' ? 'listed' : type, old } });
    }
  }
}
