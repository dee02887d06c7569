import { createHash } from 'node:crypto';
import { AlreadyExistsError, ConflictError, InputError, type Client, type ObjectOf } from '@sdk/core';
import { ignoreNotFound, messageOf } from '@sdk/core/internal';
import { ConfigMap } from '@sdk/core/kinds';
import { idOf, type Identity } from '../live/ref.js';
import { encode, extraAnnotation, inventoryLabel, membersOf, type Members } from './format.js';

/** The ConfigMap that lists what was applied. */
export interface InventoryName {
  name: string;
  /** Default: the client's. */
  namespace?: string | undefined;
  /** The id that it must have. Default: the one it has, or for a new one, an id made from its name and namespace. */
  id?: string | undefined;
}

type Stored = ObjectOf<typeof ConfigMap>;

const mostAttempts = 5;

/** A stored list of members. Changes are made to its latest state, so two runs at once lose none of each other's. */
export class Inventory {
  readonly name: string;
  readonly namespace: string;
  readonly id: string;
  members: Members = new Map();
  readonly #client: Client;
  #stored: Stored | undefined;

  private constructor(client: Client, { name, namespace, id }: Record<keyof InventoryName, string>) {
    this.#client = client;
    this.name = name;
    this.namespace = namespace;
    this.id = id;
  }

  /** @throws InputError if the ConfigMap of that name is no inventory, or another one than expected. */
  static async open(client: Client, given: string | InventoryName): Promise<Inventory> {
    const { name, namespace = client.namespace, id } = typeof given === 'string' ? { name: given } : (given ?? {});
    if (typeof name !== 'string' || name.length > 253 || !/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(name)) {
      const message = `${JSON.stringify(name)} is no name for a ConfigMap: use lower-case letters, digits, "-" and "."`;
      throw new InputError({ path: 'inventory', message });
    }
    const stored = await client.find(ConfigMap, { name, namespace });
    const inventory = new Inventory(client, {
      name,
      namespace,
      id: id ?? stored?.metadata.labels?.[inventoryLabel] ?? defaultId(name, namespace),
    });
    inventory.#accept(stored);
    return inventory;
  }

  get exists(): boolean {
    return this.#stored !== undefined;
  }

  /** Creates it if need be. Nothing is written if all are members already. */
  add(identities: readonly Identity[]): Promise<void> {
    return this.#retrying(async () => {
      const members = new Map([...this.members, ...identities.map((one) => [idOf(one), one] as const)]);
      if (!this.exists || members.size > this.members.size) await this.#store(members);
    });
  }

  /** With `deleteIfEmpty`, an inventory that has no members left goes too. */
  remove(ids: ReadonlySet<string>, { deleteIfEmpty = false } = {}): Promise<void> {
    return this.#retrying(async () => {
      if (!this.#stored) return;
      const members = new Map([...this.members].filter(([id]) => !ids.has(id)));
      if (deleteIfEmpty && members.size === 0) {
        await this.#client.delete(ConfigMap, this.#stored, { resourceVersion: this.#stored.metadata.resourceVersion });
        this.#accept(undefined);
      } else if (members.size < this.members.size) await this.#store(members).catch(ignoreNotFound);
    });
  }

  async #retrying(change: () => Promise<void>): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await change();
      } catch (error) {
        if (attempt === mostAttempts || !(error instanceof ConflictError || error instanceof AlreadyExistsError))
          throw error;
        this.#accept(await this.#client.find(ConfigMap, { name: this.name, namespace: this.namespace }));
      }
    }
  }

  async #store(members: Members): Promise<void> {
    const { name, namespace, id } = this;
    const stored = this.#stored;
    const { keys, extra } = encode(members.values());
    const { [extraAnnotation]: _old, ...annotations } = stored?.metadata.annotations ?? {};
    const body = {
      metadata: {
        ...stored?.metadata,
        name,
        namespace,
        labels: { ...stored?.metadata.labels, [inventoryLabel]: id },
        annotations: extra ? { ...annotations, [extraAnnotation]: extra } : annotations,
      },
      // cli-utils may keep a status in the value.
      data: Object.fromEntries(keys.map((key) => [key, stored?.data?.[key] ?? ''])),
    };
    this.#accept(await (stored ? this.#client.update(ConfigMap, body) : this.#client.create(ConfigMap, body)));
  }

  #accept(stored: Stored | undefined): void {
    try {
      const id = stored ? stored.metadata.labels?.[inventoryLabel] : this.id;
      if (!id) throw new Error(`it has no label ${inventoryLabel}. Choose another name`);
      if (id !== this.id) throw new Error(`its id is "${id}", not "${this.id}"`);
      this.members = stored ? membersOf(stored) : new Map();
      this.#stored = stored;
    } catch (cause) {
      const message = `ConfigMap ${this.namespace}/${this.name} cannot be the inventory: ${messageOf(cause)}`;
      throw new InputError({ message }, { cause });
    }
  }
}

/** The same name in two namespaces must give two ids, or each would take the other's objects for its own. */
function defaultId(name: string, namespace: string): string {
  return `${name.slice(0, 50)}-${createHash('sha256').update(`${namespace}/${name}`).digest('hex').slice(0, 12)}`;
}
