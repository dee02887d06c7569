import { InputError, type Client, type Manifest, type UntypedObject } from '@sdk/core';
import { identityOf, idOf, type ObjectRef } from '../live/ref.js';
import type { Goal } from '../wait/settle.js';
import type { ObjectResult } from './events.js';
import { namespaceId } from './graph.js';
import { itemsOf, type Item } from './items.js';
import { Mentions } from './mentions.js';
import { plan, type Plan } from './plan.js';
import { findLeftovers, removeAll } from './remove.js';
import { Run, type DestroyOptions } from './run.js';
import { write, type WriteContext, type Written } from './write.js';

/** Options of {@link apply}. */
export interface ApplyOptions extends DestroyOptions {
  /** Delete the members that are no longer among the objects. Without it they stay members, for a later prune. */
  prune?: boolean | undefined;
  /** Default: `opsdk`. */
  fieldManager?: string | undefined;
  /** Take over fields that another manager owns. Otherwise the object fails with a conflict. */
  forceConflicts?: boolean | undefined;
  /** Report invalid objects and apply the rest. Otherwise one invalid object stops the run before any write. */
  skipInvalid?: boolean | undefined;
}

/**
 * Applies objects server-side in the order of their dependencies, records them in an inventory, waits until they are
 * Current, and with `prune` deletes what an earlier run applied and this one does not.
 *
 * The inventory lists an object before it is applied and until it is gone, so a run may be killed at any moment.
 *
 * @throws InputError before any write; ApplyError if some objects did not succeed, after doing what could be done.
 */
export function apply(client: Client, objects: readonly Manifest[], options: ApplyOptions): Promise<ObjectResult[]> {
  return Run.of(client, options, async (run) => {
    const { inventory } = run;
    const known = new Set(inventory.members.keys());
    const work = await prepare(run, objects, options);
    const items = work.apply.flat();
    const refs = (waves: Plan['apply' | 'remove']): ObjectRef[][] => waves.map((wave) => wave.map(({ ref }) => ref));
    run.emit({ type: 'plan', apply: refs(work.apply), remove: refs(work.remove) });

    const written = new Map<string, Written>();
    const { fieldManager = 'opsdk', forceConflicts: force = false } = options;
    const context: WriteContext = { run, plan: work, written, fieldManager, force };
    if (!options.dryRun) {
      const home = items.find(({ id }) => id === namespaceId(inventory.namespace));
      if (home && !inventory.exists) await createHome(home, context, written);
      await inventory.add(items.map(({ ref }) => identityOf(ref)));
    }
    const earlier = await applyWaves(context, written);
    // One that failed stays a member: the server may have stored it all the same.
    for (const [id, { foreign }] of written) if (foreign && !known.has(id)) run.released.add(id);
    const uids = new Set([...written.values()].flatMap(({ object }) => object?.metadata.uid ?? []));
    const stuck = [...earlier].flatMap(([id, object]) => (run.results.get(id)?.ok ? [] : object));
    await removeAll(run, 'prune', work, { uids, inUse: new Mentions(stuck) });
    if (!options.dryRun) await inventory.remove(run.released);
  });
}

/** Everything up to the first write. */
async function prepare(run: Run, objects: readonly Manifest[], options: ApplyOptions): Promise<Plan> {
  const { inventory } = run;
  if (!Array.isArray(objects)) throw new TypeError('Expected an array of objects');
  if (objects.length === 0) {
    // An empty input is far more often a generator that failed than a wish to prune everything.
    throw new InputError({ message: 'There are no objects to apply. To delete all of an inventory, use destroy.' });
  }
  const items = await itemsOf(run.client, objects);
  const own = idOf({ group: '', kind: 'ConfigMap', namespace: inventory.namespace, name: inventory.name });
  items
    .find(({ id }) => id === own)
    ?.report(['metadata', 'name'], 'this is the name of the inventory. Rename one of them');
  const given = new Set(items.map(({ id }) => id));
  const dropped = [...inventory.members].flatMap(([id, member]) => (given.has(id) ? [] : member));
  // An object that cannot be named may be a member that would now look dropped.
  const prunes =
    options.prune && items.every(({ ref, problems }) => problems.length === 0 || inventory.members.has(idOf(ref)));
  const work = plan(items, prunes ? await findLeftovers(run, 'prune', dropped) : [], inventory.members);
  const invalid = items.filter(({ problems }) => problems.length > 0);
  if (invalid.length > 0 && !options.skipInvalid) throw new InputError(invalid.flatMap(({ problems }) => problems));
  await run.live.load(work.apply.flat().filter(({ definedInSet }) => !definedInSet));
  for (const [index, { ref, problems }] of invalid.entries()) {
    run.emit({ type: 'invalid', object: ref, problems });
    const message = problems.map((problem) => problem.message).join('; ');
    run.record({ id: `invalid ${index}`, ref }, { action: 'apply', outcome: 'skipped', message, ok: false });
  }
  return work;
}

/** The inventory needs its Namespace first. That carries the inventory's id, so a later run knows it as its own. */
async function createHome(home: Item, context: WriteContext, written: Map<string, Written>): Promise<void> {
  const { run, plan: work } = context;
  if (run.live.feedOf(home).get(home.ref)) return;
  const alone = { ...home, references: [], substitutions: [] };
  const result = await write(alone, context);
  if (!result.ok) throw new InputError({ message: `The inventory's namespace cannot be created. ${result.message}` });
  if (work.graph.dependenciesOf(home).length === 0) written.set(home.id, result);
}

/** Gives the items that existed already, by id, as they were before. */
async function applyWaves(context: WriteContext, written: Map<string, Written>): Promise<Map<string, UntypedObject>> {
  const { run, plan: work } = context;
  const unawaited: Goal[] = [];
  const earlier = new Map<string, UntypedObject>();
  for (const wave of work.apply) {
    // Objects of a kind that this run defines could not be read before.
    await run.live.load(wave);
    await run.wave('apply', wave, async (item) => {
      const before = run.live.feedOf(item).get(item.ref);
      if (before) earlier.set(item.id, before);
      const result = written.get(item.id) ?? (await write(item, context));
      written.set(item.id, result);
      run.record(item, { action: 'apply', outcome: result.outcome, message: result.message, ok: result.ok });
    });
    const gating: Goal[] = [];
    for (const item of wave) {
      const { uid, generation } = written.get(item.id)?.object?.metadata ?? {};
      if (!uid) continue;
      const goal: Goal = { subject: item, state: 'current', uid, generation };
      // To wait for the others now could deadlock: a Pod may need what an object of a later wave brings about.
      if (work.graph.dependentsOf(item).length > 0) gating.push(goal);
      else if (run.options.wait ?? true) unawaited.push(goal);
    }
    await run.waitFor(gating);
  }
  if (!run.halted) await run.waitFor(unawaited);
  return earlier;
}
