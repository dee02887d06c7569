import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, ConflictError, ConnectionError, type Client, type OwnerReference } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import type { Dice } from './dice.js';
import { childrenOf, Fleet, Widget, type WidgetObject } from './resources.js';
import type { Tally } from './tally.js';

const FLEETS = 20;
const PAUSE = 30;
const CREATES_AT_ONCE = 10;

type Spec = WidgetObject['spec'];

/** The users: they make the widgets, and then edit, delete and re-create them and damage their children. */
export class Workload {
  readonly #client: Client;
  readonly #dice: Dice;
  readonly #tally: Tally;
  readonly #specs: Spec[];
  readonly #fleets: OwnerReference[] = [];
  /** Oldest first. */
  readonly #deleted: number[] = [];
  #revision = 0;

  constructor(client: Client, size: number, dice: Dice, tally: Tally) {
    this.#client = client;
    this.#dice = dice;
    this.#tally = tally;
    this.#specs = Array.from({ length: size }, () => this.#newSpec());
  }

  async populate(): Promise<void> {
    for (let i = 0; i < FLEETS; i++) {
      const { apiVersion, kind, metadata } = await this.#client.create(Fleet, {
        metadata: { name: `f${i}` },
        spec: {},
      });
      this.#fleets.push({ apiVersion, kind, name: metadata.name, uid: metadata.uid });
    }
    const slots = this.#specs.keys();
    const work = async (): Promise<void> => {
      for (const slot of slots) await this.#create(slot);
    };
    await Promise.all(Array.from({ length: CREATES_AT_ONCE }, work));
  }

  async churn(until: AbortSignal): Promise<void> {
    while (!until.aborted) await Promise.all([this.step(), sleep(PAUSE)]);
  }

  /** One change. It may be refused: the server may be down, or the last widget of that name may not be gone yet. */
  async step(): Promise<void> {
    try {
      const [what, request] = this.#choose();
      if ((await request) !== false) this.#tally.add(what);
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
    }
  }

  /** Deletes some of the children that are there. Nothing but its deletion tells the operator of such a child. */
  async deleteChildren(count: number): Promise<void> {
    const children = this.#specs.flatMap((spec, slot) => childrenOf(`w${slot}`, spec));
    for (const child of this.#dice.shuffled(children).slice(0, count))
      if (await this.#client.delete(ConfigMap, child)) this.#tally.add('children deleted');
  }

  #choose(): [string, Promise<unknown>] {
    const dice = this.#dice;
    const roll = dice.below(100);
    // A few are changed again and again, so that changes meet the passes that are under way.
    const slot = dice.below(dice.percent(25) ? Math.min(10, this.#specs.length) : this.#specs.length);
    if (roll < 15) {
      if (!this.#deleted.includes(slot)) this.#deleted.push(slot);
      return ['deletes', this.#delete(slot)];
    }
    const again = roll < 35 ? this.#deleted.shift() : undefined;
    if (again !== undefined) {
      this.#specs[again] = this.#newSpec();
      const created = this.#create(again);
      created.catch(() => this.#deleted.push(again));
      return ['re-creates', created];
    }
    const [child] = dice.shuffled(childrenOf(`w${slot}`, this.#specs[slot] as Spec));
    if (child && roll >= 90) return ['children deleted', this.#client.delete(ConfigMap, child)];
    if (child && roll >= 80)
      return ['children edited', this.#client.patch(ConfigMap, child, { data: { revision: 'x' } })];
    const spec = (this.#specs[slot] = this.#newSpec());
    return ['edits', this.#client.patch(Widget, `w${slot}`, { spec: { ...spec, note: spec.note ?? null } })];
  }

  /**
   * Without the precondition, the server would ignore a finalizer that is added meanwhile. The operator makes up for
   * that, but not if it is killed just then, and such a loss could not be told from a fault of its own.
   */
  async #delete(slot: number): Promise<boolean> {
    for (;;) {
      const widget = await this.#client.find(Widget, `w${slot}`);
      if (!widget) return false;
      try {
        return await this.#client.delete(Widget, widget, { resourceVersion: widget.metadata.resourceVersion });
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
      }
    }
  }

  #create(slot: number): Promise<unknown> {
    const metadata = { name: `w${slot}`, ownerReferences: [this.#fleets[slot % FLEETS] as OwnerReference] };
    return this.#client.create(Widget, { metadata, spec: this.#specs[slot] as Spec });
  }

  #newSpec(): Spec {
    const dice = this.#dice;
    return {
      revision: ++this.#revision,
      parts: ['a', 'b'].filter(() => dice.percent(50)),
      mirror: dice.percent(25),
      // Characters of several bytes, for the streams that are split.
      ...(dice.percent(50) && { note: `größe ✓ 🚀 ${this.#revision}` }),
    };
  }
}
