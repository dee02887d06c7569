import { setTimeout as sleep } from 'node:timers/promises';
import { toCrd, type Client } from '@sdk/core';
import { Namespace } from '@sdk/core/kinds';
import { eventually, startCluster, type Cluster, type FaultProxy } from '@sdk/testing';
import { Dice } from './dice.js';
import { disrupt, loseEvents, lull, spoilRequests, type Stage } from './faults.js';
import { Replicas } from './replicas.js';
import { AWAY, Fleet, HOME, Widget } from './resources.js';
import { Tally } from './tally.js';
import { judge, readWorld, type Losses, type World } from './verdict.js';
import { Workload } from './workload.js';

export interface Plan {
  seed: number;
  objects: number;
  /** How often each disruption happens. */
  rounds: number;
  /** The duration of the Lease, in milliseconds. */
  lease: number;
  /** How long the number of losses may stay above its lowest before they count, in milliseconds. */
  patience: number;
  /** Hears of each step as it happens. */
  progress(this: void, step: string): void;
}

export interface Report {
  changes: Tally;
  faults: Tally;
  disruptions: Tally;
  processes: Tally;
  requests: number;
  world: World;
  losses: Losses;
  /** What else went wrong: a crash, or an operator that stopped working. */
  errors: string[];
  log: string[];
  /** From the last fault to the verdict, in milliseconds. */
  settling: number;
}

const LAST_CHANGES = 40;
const LAST_DELETIONS = 20;

/** Runs one seed on a cluster of its own. */
export async function runCampaign(plan: Plan): Promise<Report> {
  const cluster = await startCluster({ crds: [toCrd(Widget), toCrd(Fleet)], node: false, audit: false });
  try {
    return await runOn(cluster, plan);
  } finally {
    await cluster.stop();
  }
}

async function runOn(cluster: Cluster, plan: Plan): Promise<Report> {
  const [changes, faults] = [new Tally(), new Tally()];
  const [disruptions, processes] = [new Tally(plan.progress), new Tally(plan.progress)];
  for (const name of [HOME, AWAY]) await cluster.client.create(Namespace, { metadata: { name } });
  const client = cluster.client.with({ namespace: HOME });
  const account = await cluster.createServiceAccount({ namespace: HOME });
  const proxy = await cluster.createProxy({ as: account, seed: plan.seed });
  const replicas = new Replicas(proxy.kubeconfig, plan.lease, processes);
  try {
    const workload = new Workload(client, plan.objects, new Dice(plan.seed, 'workload'), changes);
    const errors: string[] = [];
    await storm(
      { cluster, proxy, replicas, rotateToken: account.rotateToken, faults, disruptions },
      workload,
      plan,
    ).catch((error: unknown) => errors.push(String(error)));
    const calm = performance.now();
    const { world, losses } = await settle(client, proxy, plan, 0);
    if (replicas.crashes > 0) errors.push(`${replicas.crashes} replicas crashed`);
    const [requests, settling] = [proxy.requests().length, performance.now() - calm];
    return { changes, faults, disruptions, processes, requests, world, losses, errors, log: replicas.log, settling };
  } finally {
    await replicas.stop();
  }
}

async function storm(stage: Stage, workload: Workload, plan: Plan): Promise<void> {
  const { seed, rounds, patience, progress } = plan;
  const { proxy } = stage;
  const [usersDone, faultsDone] = [new AbortController(), new AbortController()];
  const background = [spoilRequests(stage, faultsDone.signal)];
  try {
    await workload.populate();
    progress('widgets created');
    background.push(workload.churn(usersDone.signal));
    await disrupt(stage, new Dice(seed, 'disruptions'), rounds);
    usersDone.abort();
    // The backlog must meet faults too, and its passes must not be there to mend the last gap.
    await settle(stage.cluster.client, proxy, plan, plan.objects / 10);
  } finally {
    usersDone.abort();
    faultsDone.abort();
    await Promise.all(background);
  }
  // A later change or a new leader would mend what a relist has lost, so the last changes come during a gap.
  await eventually(() => proxy.watches({ resource: 'widgets', namespace: HOME }).length >= 2, {
    what: 'both replicas to watch',
    timeout: patience,
  });
  await loseEvents(stage, async () => {
    for (let i = 0; i < LAST_CHANGES; i++) await workload.step();
    await workload.deleteChildren(LAST_DELETIONS);
  });
}

/** Waits for as long as things get better, so that a slow machine fails nothing. */
async function settle(
  client: Client,
  proxy: FaultProxy,
  { patience, progress }: Plan,
  tolerated: number,
): Promise<{ world: World; losses: Losses }> {
  for (let fewest = Infinity, since = performance.now(); ; await sleep(500)) {
    await lull(proxy, patience);
    const world = await readWorld(client);
    const losses = judge(world);
    const count = Object.values(losses).flat().length;
    progress(`${count} differences`);
    if (count < fewest) [fewest, since] = [count, performance.now()];
    if (count <= tolerated || performance.now() - since > patience) return { world, losses };
  }
}
