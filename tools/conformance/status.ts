// Compares the default readers with the verdicts of the status corpus. Each difference must be explained in the manual.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readDocuments } from '@sdk/core/internal/input';
import { createReaders, type ReadableObject, type Status } from '@sdk/status';

interface Case {
  file: string;
  /** Null where any status will do. */
  status: Status | null;
  suspended?: boolean;
}

const LEAST_AGREEING = 121;

const corpus = process.argv[2];
if (!corpus) throw new Error('Usage: status.ts CORPUS_FOLDER');
const cases = JSON.parse(readFileSync(join(corpus, 'status', 'expected.json'), 'utf8')) as Case[];
const manual = readFileSync(new URL('../../docs/status-catalog.md', import.meta.url), 'utf8');
const readers = createReaders();

let [agreed, explained, failed] = [0, 0, 0];
for (const { file, status, suspended = false } of cases) {
  const [document] = await readDocuments(join(corpus, 'status', file));
  const verdict = await readers.read(document?.value as ReadableObject);
  if ((status === null || verdict.status === status) && verdict.suspended === suspended) {
    agreed++;
    continue;
  }
  const falseCurrent = verdict.status === 'Current' && status !== null && status !== 'Current';
  if (!falseCurrent && manual.includes(`\`${file}\``)) {
    explained++;
    continue;
  }
  failed++;
  const expected = `${status ?? 'any status'}${suspended ? ', suspended' : ''}`;
  console.error(
    `${file}: expected ${expected}, got ${verdict.status}${verdict.suspended ? ', suspended' : ''} (${verdict.message})`,
  );
}
console.log(`status: ${agreed} passed, ${failed} failed (and ${explained} documented differences)`);
process.exitCode = failed > 0 || agreed < LEAST_AGREEING ? 1 : 0;
