import { createHash } from 'node:crypto';

/** Choices that follow from a seed alone. Each user has its own, so that timing cannot reorder the draws. */
export class Dice {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: number, user: string) {
    this.#seed = `${seed}/${user}`;
  }

  /** A whole number from 0 to `limit - 1`. */
  below(limit: number): number {
    return createHash('sha256').update(`${this.#seed}/${this.#draws++}`).digest().readUInt32BE() % limit;
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
