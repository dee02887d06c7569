import { createEnvironment, typeFromSchema, type Schema } from '../src/index.js';

const environment = createEnvironment({ libraries: 'all' });
const conditions = Array.from({ length: 10 }, (_, index) => ({ type: `T${index}`, status: 'True' }));
const variables = { metadata: { name: 'app' }, status: { conditions } };

/** The median time of one call in milliseconds, over five rounds after a warm-up. */
function time(action: () => void): number {
  const rounds = Array.from({ length: 6 }, () => {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < 200; calls++) action();
    return (performance.now() - start) / calls;
  });
  return rounds.slice(1).sort((left, right) => left - right)[2]!;
}

function checkGraph(size: number): void {
  const schema = (): Schema => ({ type: 'object', properties: { name: { type: 'string' } } });
  const declarations = new Map(Array.from({ length: size }, (_, index) => [`r${index}`, typeFromSchema(schema())]));
  for (const name of declarations.keys()) environment.compile(`${name}.name + "-a"`).check(declarations);
}

for (const source of ['metadata.name', 'status.conditions.exists(c, c.type == "T9" && c.status == "True")']) {
  const program = environment.compile(source);
  console.log(`${(time(() => program.evaluate(variables)) * 1000).toFixed(1)} µs  evaluate ${source}`);
}
for (const size of [50, 500, 5000]) {
  console.log(`${time(() => checkGraph(size)).toFixed(1)} ms  declare, compile and check ${size}`);
}
