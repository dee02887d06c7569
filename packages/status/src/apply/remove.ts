import { ConflictError, type UntypedObject } from '@sdk/core';
import { groupKindOf, ignoreNotFound } from '@sdk/core/internal';
import { ownerAnnotation } from '../inventory/format.js';
import { locate } from '../inventory/kinds.js';
import { describeRef, idOf, refOf, type Identity, type ObjectRef } from '../live/ref.js';
import { kindsDefinedBy } from '../live/targets.js';
import type { Goal } from '../wait/settle.js';
import { annotation, dependsOnAnnotation, isKept, mutationAnnotation, parseDependsOn } from './annotations.js';
import type { RemovalOutcome } from './events.js';
import { namespaceId, type Reference } from './graph.js';
import type { Mentions } from './mentions.js';
import { parseSubstitutions } from './mutation.js';
import { isItem, type Leftover, type Plan } from './plan.js';
import { isRefusal, type Run } from './run.js';

type Action = 'prune' | 'delete';

interface Decision {
  outcome: RemovalOutcome;
  message: string;
  ok: boolean;
}

/** What the apply before a prune left behind. */
interface Applied {
  /** Of the objects that it applied. */
  uids: ReadonlySet<string>;
  /** What the objects that did not succeed referred to before, and so may still be running on. */
  inUse: Mentions;
}

/** Reads the members that are to go. Those that are gone already, or whose kind is, are released. */
export async function findLeftovers(run: Run, action: Action, members: readonly Identity[]): Promise<Leftover[]> {
  const located = await locate(run.client, members);
  await run.live.load(located.flatMap((one) => (one.state === 'served' ? one.target : [])));
  const leftovers: Leftover[] = [];
  for (const one of located) {
    const { member } = one;
    const id = idOf(member);
    const feed = one.state === 'served' ? run.live.feedOf(one.target) : undefined;
    const error = one.state === 'unknown' ? one.error : feed?.unserved ? undefined : feed?.error;
    const manifest = feed?.get(member);
    if (error) {
      const versionless = refOf({ apiVersion: `${member.group}/`, kind: member.kind }, member.namespace, member.name);
      const ref = one.state === 'served' ? one.target.ref : versionless;
      run.record({ id, ref }, { action, outcome: 'failed', message: error.message, ok: false });
    } else if (manifest && one.state === 'served') {
      leftovers.push({ ...one.target, manifest, references: await referencesOf(manifest) });
    } else run.released.add(id);
  }
  return leftovers;
}

/** An annotation that cannot be read orders nothing: it must not make its object impossible to remove. */
async function referencesOf(object: UntypedObject): Promise<Reference[]> {
  const read = async (
    key: string,
    parse: (value: string) => Promise<Identity[]> | Identity[],
  ): Promise<Reference[]> => {
    try {
      const value = annotation(object, key);
      return value ? (await parse(value)).map((target) => ({ target, annotation: key })) : [];
    } catch {
      return [];
    }
  };
  return [
    ...(await read(dependsOnAnnotation, parseDependsOn)),
    ...(await read(mutationAnnotation, async (value) => (await parseSubstitutions(value)).map(({ source }) => source))),
  ];
}

/** Deletes the plan's leftovers, dependents first. */
export async function removeAll(run: Run, action: Action, plan: Plan, applied?: Applied): Promise<void> {
  const home = namespaceId(run.inventory.namespace);
  // The Namespace that holds the inventory takes it along, so it goes when nothing else is left to remember.
  const last = plan.remove.flat().filter(({ id }) => id === home);
  const waves = [...plan.remove.map((wave) => wave.filter(({ id }) => id !== home)), last].filter(
    (wave) => wave.length > 0,
  );
  const unawaited: Goal[] = [];
  for (const wave of waves) {
    if (wave === last && action === 'delete') await awaitGone(run, unawaited.splice(0));
    await run.wave(action, wave, async (leftover) => {
      const decision = spare(run, action, plan, leftover, applied) ?? (await remove(run, plan, leftover));
      run.record(leftover, { action, ...decision });
      if (decision.outcome === 'deleted' || decision.outcome === 'detached') run.released.add(leftover.id);
    });
    const gating: Goal[] = [];
    for (const leftover of wave) {
      if (run.results.get(leftover.id)?.outcome !== 'deleted') continue;
      const goal: Goal = { subject: leftover, state: 'deleted', uid: leftover.manifest.metadata.uid };
      if (plan.graph.dependenciesOf(leftover).some(({ node }) => !isItem(node))) gating.push(goal);
      else if (run.options.wait ?? true) unawaited.push(goal);
    }
    await awaitGone(run, gating);
  }
  await awaitGone(run, unawaited);
}

async function awaitGone(run: Run, goals: readonly Goal[]): Promise<void> {
  await run.waitFor(goals);
  for (const { subject } of goals) if (!run.results.get(subject.id)?.ok) run.released.delete(subject.id);
}

/** The safety rules that follow from the rest of the run. */
function spare(
  run: Run,
  action: Action,
  { graph }: Plan,
  leftover: Leftover,
  applied: Applied | undefined,
): Decision | undefined {
  const skip = (message: string, ok: boolean): Decision => ({ outcome: 'skipped', message, ok });
  if (applied?.uids.has(leftover.manifest.metadata.uid)) {
    run.released.add(leftover.id);
    return skip('it was just applied under another group', true);
  }
  if (run.halted) return skip('the run stopped at an earlier failure', false);
  const dependents = graph.dependentsOf(leftover);
  const needed = dependents.find(({ node }) => isItem(node));
  if (needed) return skip(`${describeRef(needed.node.ref)} still needs it`, true);
  if (leftover.id === namespaceId(run.inventory.namespace)) {
    if (action === 'prune') return skip('it holds the inventory', true);
    if ([...run.results.values()].some(({ ok }) => !ok))
      return skip('it holds the inventory, which is still needed', false);
  }
  const user = applied?.inUse.of(leftover.ref);
  if (user) {
    const name = describeRef(refOf(user, user.metadata.namespace, user.metadata.name));
    return skip(`${name} did not succeed, and may still use it`, true);
  }
  for (const { node } of dependents) {
    const result = run.results.get(node.id);
    // One without a result is in a cycle with this one.
    if (!result || (result.ok && run.released.has(node.id))) continue;
    return skip(`${describeRef(node.ref)} depends on it, and is not gone`, result.ok);
  }
  const unread = unreadWithin(run, leftover);
  return unread && skip(`${describeRef(unread)} would go with it, and could not be read`, false);
}

/** A member that could not be read is not in the graph. It may ask to be kept, so its Namespace and CRD must stay. */
function unreadWithin(run: Run, { id, manifest }: Leftover): ObjectRef | undefined {
  const [defined] = kindsDefinedBy(manifest);
  if (!defined && groupKindOf(manifest) !== 'Namespace') return undefined;
  return [...run.results.values()].find(
    (result) =>
      result.action !== 'apply' &&
      result.outcome === 'failed' &&
      (defined ? groupKindOf(result) === groupKindOf(defined) : namespaceId(result.namespace ?? '') === id),
  );
}

async function remove(run: Run, { graph }: Plan, leftover: Leftover): Promise<Decision> {
  const { client, options } = run;
  const { kind, ref } = leftover;
  const { uid } = leftover.manifest.metadata;
  // Were it only skipped, the next run would no longer know of the kept object, and delete it with this one.
  const kept = graph.dependentsOf(leftover).find(({ node }) => run.results.get(node.id)?.outcome === 'detached');
  const attempt = async (object: UntypedObject | undefined, exactly: boolean): Promise<Decision> => {
    if (object?.metadata.uid !== uid) return { outcome: 'deleted', message: 'it was gone already', ok: true };
    const foreign = run.foreign(object);
    if (foreign) return { outcome: 'skipped', message: foreign, ok: true };
    if (isKept(object) || kept) {
      const patch = { metadata: { uid, annotations: { [ownerAnnotation]: null } } };
      if (!options.dryRun) await client.patch(kind, ref, patch).catch(ignoreNotFound);
      const message = kept ? `${describeRef(kept.node.ref)} is kept, and needs it` : 'its annotation asks to keep it';
      return { outcome: 'detached', message, ok: true };
    }
    const resourceVersion = exactly ? object.metadata.resourceVersion : undefined;
    if (!options.dryRun)
      await client.delete(kind, ref, { uid, resourceVersion, propagationPolicy: options.propagationPolicy });
    return { outcome: 'deleted', message: '', ok: true };
  };
  try {
    return await run.send(() =>
      // Minutes of waiting may have passed since it was read, in which someone may have adopted it or asked to keep it.
      attempt(run.live.feedOf(leftover).get(ref), true).catch(async (error: unknown) => {
        if (!(error instanceof ConflictError)) throw error;
        return attempt(await client.find(kind, ref), false);
      }),
    );
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { outcome: 'failed', message: error.message, ok: false };
  }
}
