import type {
  CachedKind,
  Client,
  KindName,
  KubeObject,
  RunningController,
  UntypedKind,
  UntypedObject,
} from '@sdk/core';
import { groupKindOf, keyOf } from '@sdk/core/internal';
import type { Instance } from '../api/kinds.js';
import { LABEL } from '../api/names.js';

/** The objects of one kind that instances made, directly or through their workloads. */
export interface View {
  kind: UntypedKind;
  objects: CachedKind<UntypedObject>;
  /** By the key of the instance. */
  madeBy: (key: string) => UntypedObject[];
}

function instanceOf({ metadata: { namespace, labels } }: KubeObject): { name: string; namespace: string } | undefined {
  const name = labels?.[LABEL.instance];
  return name && namespace ? { name, namespace } : undefined;
}

/** One watch for each kind that packages use, started at first use and shared by all instances. */
export class Watched {
  readonly #controller: RunningController<typeof Instance>;
  readonly #onDeleted: (object: UntypedObject) => void;
  readonly #views = new Map<string, View>();

  constructor(controller: RunningController<typeof Instance>, onDeleted: (object: UntypedObject) => void) {
    this.#onDeleted = onDeleted;
    this.#controller = controller;
  }

  /** @throws UnknownKindError if the server does not serve the kind, and the server's refusal if it cannot be listed. */
  async view(client: Client, name: KindName): Promise<View> {
    const id = `${name.apiVersion} ${name.kind}`;
    const kind = await client.resolve({ apiVersion: name.apiVersion, kind: name.kind });
    let view = this.#views.get(id);
    if (!view) {
      // A child has no labels of ours, and its changes already reach its parent.
      const objects = (
        groupKindOf(kind) === 'Instance.kudo.dev'
          ? this.#controller.objects
          : this.#controller.watch({ kind, labelSelector: `${LABEL.heritage}=kudo`, map: instanceOf })
      ) as CachedKind<UntypedObject>;
      const madeBy = objects.index((object) => {
        const instance = instanceOf(object);
        return instance && keyOf(instance);
      });
      objects.subscribe(({ type, object }) => type === 'deleted' && this.#onDeleted(object));
      this.#views.set(id, (view = { kind, objects, madeBy }));
    }
    await view.objects.whenSynced();
    return view;
  }
}
