import type { Cache, Client, ConditionInput, EventInput, Logger, UntypedObject } from '@sdk/core';
import type { Edit } from '@sdk/core/internal';
import type { Step } from '../define/handler.js';
import { editFor } from '../delivery/result.js';
import { isRemote, placeOf } from '../delivery/target.js';
import type { Engine } from './engine.js';
import type { Memory, Output } from './memory.js';
import type { Scene } from './scene.js';

/** A scene whose output waits in the object's memory until a pass has stored and delivered it. */
export abstract class ObjectScene implements Scene {
  abstract readonly object: UntypedObject;
  abstract readonly spec: unknown;
  abstract readonly client: Client;
  abstract readonly log: Logger;
  abstract readonly signal: AbortSignal;
  abstract readonly interrupted: boolean;
  /** How often a step here has set `Ready`. */
  readySets = 0;

  constructor(
    protected readonly engine: Engine,
    protected readonly memory: Memory,
  ) {}

  get meter(): Engine['meter'] {
    return this.engine.meter;
  }

  get cache(): Cache {
    return this.engine.runtime.cache;
  }

  get memo(): unknown {
    return (this.memory.memo ??= this.engine.registry.memo?.() ?? {});
  }

  event(event: EventInput): void {
    this.engine.runtime.events.record(this.object, event);
  }

  patch(id: string, edit: Edit<UntypedObject>): void {
    this.#add({ id, change: edit });
  }

  setCondition(id: string, condition: ConditionInput): void {
    if (condition.type === 'Ready') {
      this.memory.readyBy = id;
      this.readySets++;
    }
    this.#add({ id, change: condition });
  }

  result({ id, targets }: Step, result: unknown): void {
    for (const target of targets) {
      if (isRemote(target)) continue;
      const place = placeOf(target, id, '');
      for (const warning of this.engine.rootKeys.note(id, place, result)) this.log.warn(warning);
      this.#add({ id, change: editFor(place, result) });
    }
    const remote = targets.filter(isRemote);
    if (remote.length === 0) return;
    this.memory.parcels.set(id, { targets: remote, result, progress: {} });
    this.onOutput();
  }

  protected abstract onOutput(): void;

  #add(output: Output): void {
    this.memory.addOutput(output);
    this.onOutput();
  }
}
