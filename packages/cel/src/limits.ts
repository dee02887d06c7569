/** Bounds on one expression. Passing one is a `CelError` of kind `limit`, which `||` and `&&` cannot swallow. */
export interface Limits {
  /** Characters of source. Default 100,000, as in cel-go. */
  readonly size: number;
  /** Levels of the syntax tree. Default 250, as in cel-go. */
  readonly depth: number;
  /** Work in one evaluation: about one unit per call, list item or ten characters. Default 1,000,000. */
  readonly cost: number;
}

export const defaultLimits: Limits = { size: 100_000, depth: 250, cost: 1_000_000 };
