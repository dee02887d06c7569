import { flattenTree, type StatusTree } from '@sdk/status';

const COLOURS: Readonly<Record<string, number>> = { Current: 32, InProgress: 33, Failed: 31 };

/** Shows a tree as it changes: redrawn in place on a terminal, and elsewhere as a line for each change. */
export class TreeView {
  readonly #out = process.stdout;
  readonly #shown = new Map<string, string>();
  #drawn = 0;
  #tree: StatusTree | undefined;

  update(tree: StatusTree): void {
    this.#tree = tree;
    if (this.#out.isTTY) return this.#draw();
    for (const { node } of flattenTree(tree)) {
      const name = `${node.kind}/${node.name}`;
      if (this.#shown.get(name) !== node.status) console.log(`${name}: ${node.status}. ${plain(node.message)}`);
      this.#shown.set(name, node.status);
    }
  }

  /** Prints text that stays, above the live tree. */
  print(text: string): void {
    this.#erase();
    this.#out.write(text);
    if (this.#out.isTTY) this.#draw();
  }

  /** Prints the whole tree so that it stays, and draws no other until the next update. */
  keep(tree: StatusTree): void {
    this.#tree = undefined;
    this.print(`\n${this.#lines(tree).join('\n')}\n\n`);
  }

  #draw(): void {
    this.#erase();
    // The cursor cannot go back above the top of the screen, nor count lines that wrap.
    const lines = this.#tree ? this.#lines(this.#tree).slice(0, (this.#out.rows || 24) - 1) : [];
    this.#out.write(`\x1b[?7l${lines.map((line) => `${line}\n`).join('')}\x1b[?7h`);
    this.#drawn = lines.length;
  }

  #erase(): void {
    if (this.#drawn > 0) this.#out.write(`\x1b[${this.#drawn}A\x1b[J`);
    this.#drawn = 0;
  }

  #lines(tree: StatusTree): string[] {
    const rows = flattenTree(tree).map(({ node, branch }) => ({ node, label: `${branch}${node.kind}/${node.name}` }));
    const width = Math.max(...rows.map(({ label }) => label.length));
    const coloured = this.#out.isTTY && !process.env.NO_COLOR;
    return rows.map(({ node: { status, message }, label }) => {
      const cell = coloured ? `\x1b[${COLOURS[status] ?? 0}m${status.padEnd(11)}\x1b[0m` : status.padEnd(11);
      return `${label.padEnd(width)}  ${cell} ${plain(message)}`;
    });
  }
}

function plain(message: string): string {
  return message.replace(/\p{Cc}+/gu, ' ');
}
