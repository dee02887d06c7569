import { Failure } from './error.js';

/** The variables of one block, and through it those of the blocks around it. */
export class Scope<T> {
  readonly #parent: Scope<T> | undefined;
  #own: Map<string, T> | undefined;

  private constructor(parent?: Scope<T>) {
    this.#parent = parent;
  }

  /** A template starts with `$` alone: it sees none of its caller's variables. */
  static root<T>(dollar: T): Scope<T> {
    const scope = new Scope<T>();
    scope.declare('$', dollar);
    return scope;
  }

  child(): Scope<T> {
    return new Scope(this);
  }

  declare(name: string, value: T): void {
    (this.#own ??= new Map()).set(name, value);
  }

  has(name: string): boolean {
    return this.#holder(name) !== undefined;
  }

  get(name: string): T {
    return (this.#holder(name) ?? this.#missing(name)).get(name) as T;
  }

  assign(name: string, value: T): void {
    (this.#holder(name) ?? this.#missing(name)).set(name, value);
  }

  #holder(name: string): Map<string, T> | undefined {
    return this.#own?.has(name) ? this.#own : this.#parent && this.#parent.#holder(name);
  }

  #missing(name: string): never {
    throw new Failure(`undefined variable "${name}"`);
  }
}
