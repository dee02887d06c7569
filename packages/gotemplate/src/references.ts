/** A place where a template reads a field of its data. */
export interface FieldReference {
  /** From the root of the data: `.Params.X`, `$.Params.X` and `index .Params "X"` all give `['Params', 'X']`. */
  readonly path: readonly string[];
  /** True when the last key is read by `index`, `hasKey`, `get` or `pluck`, for which a missing key is no error. */
  readonly optional: boolean;
  /** Starts at 1. */
  readonly line: number;
  /** Starts at 1. */
  readonly column: number;
}
