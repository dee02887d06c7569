import type { Client, Logger, Pass, UntypedObject } from '@sdk/core';
import { childController } from '@sdk/core/internal';
import type { Engine } from './engine.js';
import type { Memory, Output } from './memory.js';
import { ObjectScene } from './object-scene.js';

/** The scene of the handlers that run in one pass. */
export class PassScene extends ObjectScene {
  readonly #pass: Pass<UntypedObject>;
  /** The object as the handlers were given it, even if a write has brought a newer one since. */
  object: UntypedObject;
  #seen: Set<Output> | undefined;
  #controller: AbortController | undefined;
  #interruption: Error | undefined;

  constructor(engine: Engine, memory: Memory, pass: Pass<UntypedObject>, object: UntypedObject) {
    super(engine, memory);
    this.#pass = pass;
    this.object = object;
  }

  get spec(): unknown {
    return this.#pass.spec;
  }

  get client(): Client {
    return this.#pass.client;
  }

  get log(): Logger {
    return this.#pass.log;
  }

  get signal(): AbortSignal {
    this.#controller ??= childController(this.#pass.signal);
    if (this.#interruption) this.#controller.abort(this.#interruption);
    return this.#controller.signal;
  }

  get interrupted(): boolean {
    return this.#interruption !== undefined || this.#pass.signal.aborted;
  }

  readonly interrupt = (reason: Error): void => {
    this.#interruption = reason;
    this.#controller?.abort(reason);
  };

  /** Lets the next handler see the status that the earlier ones of this pass have produced. */
  catchUp(): void {
    for (const output of this.memory.outputs) {
      const { change } = output;
      if (typeof change !== 'function' || this.#seen?.has(output)) continue;
      (this.#seen ??= new Set()).add(output);
      try {
        this.object = { ...this.object, status: change(this.object).status };
      } catch {
        // It is reported when it fails in the write.
      }
    }
  }

  /** Detaches the signal from the controller's. */
  close(): void {
    this.#controller?.abort(ENDED);
  }

  protected onOutput(): void {
    // The pass stores it when its handlers have run.
  }
}

const ENDED = new Error('the pass has ended');
