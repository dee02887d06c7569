import type { KubeObject, ObjectName, Runtime } from '@sdk/core';
import { isResource, operatorKey } from '@sdk/core/internal';
import type { Handler, Trigger } from '../define/handler.js';
import type { Registry } from '../define/registry.js';
import { Courier } from '../delivery/courier.js';
import { RootKeys } from '../delivery/result.js';
import { Memory } from './memory.js';
import { createMeter, type Meter } from './meter.js';

export const DEFAULT_CONCURRENCY = 16;
const STORED_CAUSES = new Set<Trigger>(['create', 'update', 'delete']);

/** What the passes and background tasks of one set of handlers share while the operator runs. */
export class Engine {
  readonly courier: Courier;
  readonly rootKeys = new RootKeys();
  readonly finalizer: string;
  readonly meter: Meter | undefined;
  /** The annotation that holds the state. */
  readonly stateKey: string;
  /** Whether `Ready` is kept. Without the status in the cache, a write of it would drop every other condition. */
  readonly conditions: boolean;
  /** By uid. */
  readonly memories = new Map<string, Memory>();
  /** The uids of the objects that were there when the work began, until their `resume` handlers have tasks. */
  readonly toResume = new Set<string>();
  /** Asks for a pass. */
  wake: (name: ObjectName) => void = () => undefined;
  readonly #byTrigger = new Map<Trigger, Handler[]>();

  constructor(
    readonly registry: Registry,
    readonly runtime: Runtime,
  ) {
    this.courier = new Courier(runtime, registry.concurrency ?? DEFAULT_CONCURRENCY);
    this.meter = runtime.metrics && createMeter(runtime.metrics, registry.name);
    this.conditions = isResource(registry.kind) && registry.kind.conditions && !registry.scope?.metadataOnly;
    this.finalizer = operatorKey(runtime.name, registry.name);
    this.stateKey = operatorKey(runtime.name, `${registry.name}-state`);
    for (const handler of registry.handlers) {
      for (const cause of handler.causes) this.#byTrigger.set(cause, [...this.handlersOf(cause), handler]);
    }
  }

  handlersOf(trigger: Trigger): readonly Handler[] {
    return this.#byTrigger.get(trigger) ?? [];
  }

  has(...triggers: Trigger[]): boolean {
    return triggers.some((trigger) => this.#byTrigger.has(trigger));
  }

  /** The handler with this id, or the one that a sub-handler with this id belongs to. */
  handlerOf(id: string): Handler | undefined {
    const { handlers } = this.registry;
    return handlers.find((each) => each.id === id) ?? handlers.find((each) => id.startsWith(`${each.id}/`));
  }

  /** Whether the progress of this handler or sub-handler is stored on the object. */
  keepsState(id: string): boolean {
    return this.handlerOf(id)?.causes.some((cause) => STORED_CAUSES.has(cause)) ?? false;
  }

  memoryOf({ metadata: { uid } }: KubeObject): Memory {
    let memory = this.memories.get(uid);
    if (!memory) this.memories.set(uid, (memory = new Memory()));
    return memory;
  }
}
