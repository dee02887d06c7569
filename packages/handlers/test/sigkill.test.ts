import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { Owner, Thing } from './kinds.js';
import { it, ownedBy, until } from './world.js';

const SEED = Number(process.env.OPSDK_TEST_SEED ?? 1);
const NEW_EACH_ROUND = 6;
const rounds = fc.sample(
  fc.noBias(
    fc.record({
      // The moment of the kill: this long after that effect.
      effect: fc.integer({ min: 1, max: NEW_EACH_ROUND }),
      millis: fc.nat(40),
      changes: fc.array(fc.record({ pick: fc.nat(), deletes: fc.boolean() }), { minLength: 8, maxLength: 8 }),
    }),
  ),
  { seed: SEED, numRuns: 5 },
);

it(
  `loses no change and leaves no finalizer when it is killed (seed ${SEED})`,
  { timeout: 300_000 },
  async ({ world, client, kubeconfig, namespace }) => {
    const folder = mkdtempSync(join(tmpdir(), 'opsdk-journal-'));
    const journal = join(folder, 'journal');
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const run = () => {
      const script = fileURLToPath(new URL('fixtures/killed-operator.ts', import.meta.url));
      const child = spawn(
        process.execPath,
        ['--conditions=@sdk/source', '--import', 'tsx', script, journal, namespace],
        {
          env: { ...process.env, KUBECONFIG: kubeconfig },
          stdio: ['ignore', 'pipe', 'ignore'],
        },
      );
      onTestFinished(() => void child.kill('SIGKILL'));
      return child;
    };

    const owner = await world.create(Owner);
    const sizes = new Map<string, number>();
    for (const [round, { effect, millis, changes }] of rounds.entries()) {
      const change = async (some: typeof changes) => {
        for (const { pick, deletes } of some) {
          const [name, size] = [...sizes][pick % sizes.size] ?? [];
          if (!name || !size) continue;
          if (deletes) await client.delete(Thing, name).then(() => sizes.delete(name));
          else await world.patch(Thing, { spec: { size: size + 1 } }, name).then(() => sizes.set(name, size + 1));
        }
      };
      await change(changes.slice(0, 3));
      for (let i = 0; i < NEW_EACH_ROUND; i++) {
        await world.create(Thing, { metadata: { name: `r${round}-${i}`, ...ownedBy(owner) } });
        sizes.set(`r${round}-${i}`, 1);
      }
      const child = run();
      let effects = 0;
      let meanwhile: Promise<void> | undefined;
      createInterface(child.stdout).on('line', () => {
        meanwhile ??= change(changes.slice(3));
        if (++effects === effect) setTimeout(() => child.kill('SIGKILL'), millis);
      });
      expect(await once(child, 'close')).toEqual([null, 'SIGKILL']);
      await meanwhile;
    }

    run();
    const statuses = Object.fromEntries(Array.from(sizes, ([name, size]) => [name, { size }]));
    await until(async () =>
      expect(
        Object.fromEntries(
          (await client.list(Thing, { namespace })).map(({ metadata, status }) => [metadata.name, status]),
        ),
      ).toEqual(statuses),
    );
    await world.status(Owner, { children: statuses });
    const last = new Map(
      readFileSync(journal, 'utf8')
        .trim()
        .split('\n')
        .map((line) => line.split(' ') as [string, string]),
    );
    expect(new Map([...last].filter(([, state]) => state !== 'deleted'))).toEqual(
      new Map(Array.from(sizes, ([name, size]) => [name, String(size)])),
    );
    expect(last.size).toBeGreaterThan(sizes.size);
  },
);
