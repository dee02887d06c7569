/** The middle value, or the mean of the two in the middle. */
export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** The median of each figure over the rounds. */
export function medians<Name extends string>(rounds: readonly Record<Name, number>[]): Record<Name, number> {
  const names = Object.keys(rounds[0]!) as Name[];
  const entries = names.map((name) => [name, median(rounds.map((round) => round[name]))]);
  return Object.fromEntries(entries) as Record<Name, number>;
}

/** Runs the contenders in turn, so that a slow minute of the machine hits all alike, and gives each one's medians. */
export async function inTurn<Key extends string | number, Name extends string>(
  rounds: number,
  contenders: readonly Key[],
  run: (contender: Key) => Promise<Record<Name, number>>,
): Promise<Record<Key, Record<Name, number>>> {
  const results = new Map(contenders.map((contender) => [contender, [] as Record<Name, number>[]]));
  for (let round = 1; round <= rounds; round++) {
    for (const [contender, own] of results) {
      const figures = await run(contender);
      own.push(figures);
      const cells = Object.entries<number>(figures).map(([name, value]) => `${name} ${format(value)}`);
      console.error(`round ${round}, ${contender}: ${cells.join(', ')}`);
    }
  }
  const entries = [...results].map(([contender, own]) => [contender, medians(own)]);
  return Object.fromEntries(entries) as Record<Key, Record<Name, number>>;
}

/** Three significant digits, but never fewer than the whole number has. */
function format(value: number): string {
  return value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

/** Prints a Markdown table. The first row is its head. */
export function printTable(title: string, rows: readonly (readonly (string | number)[])[]): void {
  const [head = [], ...body] = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? format(cell) : cell)));
  const widths = head.map((name, column) => Math.max(name.length, ...body.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string => `| ${widths.map((width, at) => (row[at] ?? '').padEnd(width)).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  console.log(['', `## ${title}`, '', ...[head, rule, ...body].map(line)].join('\n'));
}
