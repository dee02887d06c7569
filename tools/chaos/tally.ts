/** Counts by name, in the order in which the names first came. */
export class Tally {
  readonly #counts = new Map<string, number>();
  readonly #onAdd: ((name: string) => void) | undefined;

  constructor(onAdd?: (name: string) => void) {
    this.#onAdd = onAdd;
  }

  add(name: string, count = 1): void {
    this.#onAdd?.(name);
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + count);
  }

  toString(): string {
    return Array.from(this.#counts, ([name, count]) => `${name} ${count}`).join(', ');
  }
}
