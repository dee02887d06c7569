import type { Client } from '@sdk/core';
import type { ObjectResult } from './events.js';
import { plan } from './plan.js';
import { findLeftovers, removeAll } from './remove.js';
import { Run, type DestroyOptions } from './run.js';

/**
 * Deletes every member of an inventory, dependents first, and then the inventory. If there is no such inventory, there
 * is nothing to do.
 *
 * @throws ApplyError if an object could not be deleted or did not go in time. The inventory then lists what is left.
 */
export function destroy(client: Client, options: DestroyOptions): Promise<ObjectResult[]> {
  return Run.of(client, options, async (run) => {
    const { inventory } = run;
    const members = [...inventory.members];
    const leftovers = await findLeftovers(run, 'delete', [...inventory.members.values()]);
    const work = plan([], leftovers, inventory.members);
    run.emit({ type: 'plan', apply: [], remove: work.remove.map((wave) => wave.map(({ ref }) => ref)) });
    if (options.onEvent) await run.tracker.read(leftovers);
    await removeAll(run, 'delete', work);
    if (options.dryRun) return;
    // What was skipped as someone else's does not keep the inventory alive.
    const done = [...run.results.values()].every(({ ok }) => ok);
    await inventory.remove(done ? new Set(members.map(([id]) => id)) : run.released, { deleteIfEmpty: true });
  });
}
