import type { CachedKind, Client, Logger, UntypedObject } from '@sdk/core';
import { keyOf, parseSpec } from '@sdk/core/internal';
import type { Engine } from '../run/engine.js';
import type { Memory } from '../run/memory.js';
import { ObjectScene } from '../run/object-scene.js';

/** The scene of a timer, daemon or event handler. These run beside the passes, and ask for one to store their output. */
export class BackgroundScene extends ObjectScene {
  readonly client: Client;
  readonly log: Logger;
  object: UntypedObject;
  spec: unknown;

  constructor(
    engine: Engine,
    memory: Memory,
    { object, spec }: { object: UntypedObject; spec: unknown },
    readonly signal: AbortSignal,
  ) {
    super(engine, memory);
    this.object = object;
    this.spec = spec;
    this.client = engine.runtime.client.with({ namespace: object.metadata.namespace });
    this.log = engine.runtime.log.child({ kind: object.kind, object: keyOf(object.metadata) });
  }

  get interrupted(): boolean {
    return this.signal.aborted;
  }

  /** Moves on to the newest object in the cache. One whose spec is not valid is passed over. */
  async refresh(objects: CachedKind<UntypedObject>): Promise<void> {
    const newest = objects.get(this.object.metadata);
    if (!objects.kind || newest === this.object || newest?.metadata.uid !== this.object.metadata.uid) return;
    try {
      this.spec = await parseSpec(objects.kind, newest.spec);
      this.object = newest;
    } catch {
      // The object's pass reports it.
    }
  }

  protected onOutput(): void {
    this.engine.wake(this.object.metadata);
  }
}
