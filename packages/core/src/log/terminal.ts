import { printable } from '../problem/printable.js';

interface Line {
  time: string;
  level: string;
  msg?: unknown;
  kind?: unknown;
  object?: unknown;
  err?: { stack?: string };
}

const COLOURS: Readonly<Record<string, number>> = { debug: 90, info: 36, warn: 33, error: 31 };
const GREY = 90;

/** A JSON log line for people: `12:00:01 info  WebApp shop/web: message key=value`. */
export function formatLine(json: string, { colour, stacks }: { colour: boolean; stacks: boolean }): string {
  const paint = (code: number | undefined, text: string): string =>
    colour && text ? `\x1b[${code ?? 0}m${text}\x1b[0m` : text;
  const { time, level, msg = '', err, ...fields } = JSON.parse(json) as Line;
  const { kind, object, ...others } = fields;
  const named = typeof kind === 'string' && typeof object === 'string';
  const pairs = Object.entries(named ? others : fields).map(([key, value]) => ` ${key}=${plain(value)}`);
  const message = `${named ? `${kind} ${object}: ` : ''}${typeof msg === 'string' ? msg : JSON.stringify(msg)}`;
  // The first frame is enough to find a bug; the debug level shows them all.
  const frames = (err?.stack?.split('\n') ?? [])
    .filter((line) => line.startsWith('    at '))
    .slice(0, stacks ? undefined : 1);
  const [first = '', ...more] = message.split('\n').map((line) => printable(line));
  const head = `${paint(GREY, new Date(time).toTimeString().slice(0, 8))} ${paint(COLOURS[level], level.padEnd(5))}`;
  return [
    `${head} ${first}${paint(GREY, printable(pairs.join('')))}`,
    ...more.map((line) => `    ${line}`),
    ...frames.map((frame) => paint(GREY, printable(frame))),
    '',
  ].join('\n');
}

function plain(value: unknown): string {
  return typeof value === 'string' && /^[^\s"]+$/.test(value) ? value : JSON.stringify(value);
}
