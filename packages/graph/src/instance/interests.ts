/** Which instances wait for news under which token. Both directions are indexed, so nothing is ever scanned. */
export class Interests {
  readonly #byToken = new Map<string, Set<string>>();
  readonly #byInstance = new Map<string, Set<string>>();

  add(instance: string, token: string): void {
    this.#byToken.set(token, (this.#byToken.get(token) ?? new Set<string>()).add(instance));
    this.#byInstance.set(instance, (this.#byInstance.get(instance) ?? new Set<string>()).add(token));
  }

  clear(instance: string): void {
    for (const token of this.#byInstance.get(instance) ?? []) {
      const instances = this.#byToken.get(token);
      if (instances?.delete(instance) && instances.size === 0) this.#byToken.delete(token);
    }
    this.#byInstance.delete(instance);
  }

  instancesOf(tokens: readonly string[]): string[] {
    return tokens.flatMap((token) => [...(this.#byToken.get(token) ?? [])]);
  }
}
