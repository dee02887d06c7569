import fs from 'node:fs';
import path from 'node:path';
import { fromRoot, OPSDK, scratchFolder, secondsOf } from '../harness/measured.js';
import { median, printTable } from '../harness/report.js';

/** `opsdk --help` beside an empty Node process. */
export function help(rounds: number): void {
  const runs = Array.from({ length: rounds * 10 }, () => [
    secondsOf(process.execPath, ['-e', '0']),
    secondsOf(process.execPath, [OPSDK, '--help']),
  ]);
  const [empty, ours] = [0, 1].map((column) => median(runs.map((run) => run[column]!)) * 1000) as [number, number];
  printTable('Help', [
    ['node -e 0, ms', 'opsdk --help, ms', 'Ratio'],
    [empty, ours, ours / empty],
  ]);
}

const FIELDS = [
  'z.string()',
  'z.int().default(1)',
  'z.boolean().optional()',
  "z.enum(['a', 'b'])",
  'z.array(z.object({ name: z.string() }))',
];

/** A kind of 30 fields with a handler that uses its types. */
function kindModule(kind: string): string {
  const spec = Array.from({ length: 30 }, (_, index) => `f${index}: ${FIELDS[index % FIELDS.length]}`);
  return `
    const ${kind} = defineResource({
      group: 'bench.example.com', version: 'v1', kind: '${kind}', conditions: true,
      spec: z.object({ ${spec.join(', ')} }), status: z.object({ size: z.int().optional() }),
    });
    operator.use(handlers(${kind}).on('reconcile', { id: 'a', owns: [ConfigMap], to: to.statusRoot() }, async ({ name, spec, children }) => {
      await children.apply(ConfigMap, { metadata: { name }, data: { text: spec.f0 } });
      return { size: spec.f1 };
    }));`;
}

/** Type-checks an operator of 50 kinds against the built declarations. */
export function types(rounds: number): void {
  // There its imports resolve, and no tool of the workspace looks.
  const folder = scratchFolder(fromRoot('node_modules'));
  const head = `
    import { createOperator, defineResource } from '@sdk/core';
    import { ConfigMap } from '@sdk/core/kinds';
    import { handlers, to } from '@sdk/handlers';
    import { z } from 'zod';
    const operator = createOperator({ name: 'bench' });`;
  fs.writeFileSync(
    path.join(folder, 'operator.mts'),
    head + Array.from({ length: 50 }, (_, index) => kindModule(`Kind${index}`)).join(''),
  );
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', skipLibCheck: true, types: ['node'] };
  fs.writeFileSync(path.join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['operator.mts'] }));
  const check = (): number => secondsOf(process.execPath, [fromRoot('node_modules/typescript/bin/tsc'), '-p', folder]);
  printTable('Type check', [
    ['Kinds', 'Seconds'],
    [50, median(Array.from({ length: rounds }, check))],
  ]);
}
