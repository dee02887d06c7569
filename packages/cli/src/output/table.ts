import { printable } from '@sdk/core/internal';
import type { Output } from '../frame/context.js';

const COLORS = { red: 31, green: 32, yellow: 33, cyan: 36, gray: 90 };

export type Color = keyof typeof COLORS;

/** Text, which is made safe for terminals, and perhaps the colour that it has on one. */
export type Cell = string | { readonly text: string; readonly color?: Color | undefined };

const GAP = '   ';

/** Whether escape codes work there. */
export function isTerminal(output: Output): boolean {
  return output.isTTY === true && process.env.TERM !== 'dumb';
}

export function plainText(cell: Cell): string {
  return printable(typeof cell === 'string' ? cell : cell.text);
}

/** A cell's text, in colour if `output` is a terminal and `NO_COLOR` is not set. */
export function paint(output: Output, cell: Cell, text = plainText(cell)): string {
  const color = typeof cell === 'string' ? undefined : cell.color;
  return color && isTerminal(output) && !process.env.NO_COLOR ? `\x1b[${COLORS[color]}m${text}\x1b[0m` : text;
}

/** Rows as lines with aligned columns, each cut to `maxWidth`. */
export function layOut(output: Output, rows: readonly (readonly Cell[])[], maxWidth = Infinity): string[] {
  const texts = rows.map((row) => row.map(plainText));
  const widths: number[] = [];
  for (const row of texts) row.forEach((text, column) => (widths[column] = Math.max(widths[column] ?? 0, text.length)));
  return rows.map((row, index) => {
    let room = maxWidth;
    const cells = row.map((cell, column) => {
      const whole = texts[index]![column]!;
      const text = whole.length > room ? `${whole.slice(0, Math.max(room - 1, 0))}…`.slice(0, room) : whole;
      const width = Math.min(widths[column]! + GAP.length, room);
      room -= width;
      return (text && paint(output, cell, text)) + ' '.repeat(width - text.length);
    });
    return cells.join('').trimEnd();
  });
}

/** Prints a table as kubectl does. Nothing is cut. */
export function printTable(output: Output, header: readonly string[], rows: readonly (readonly Cell[])[]): void {
  output.write(`${layOut(output, [header, ...rows]).join('\n')}\n`);
}
