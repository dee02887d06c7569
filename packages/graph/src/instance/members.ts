import type {
  CachedKind,
  Client,
  KindName,
  KubeObject,
  RunningController,
  UntypedKind,
  UntypedObject,
} from '@sdk/core';
import { APPLYSET, applySetScope, builtInKinds, groupKindOf, nameOf } from '@sdk/core/internal';
import { labels } from '../definition/names.js';
import { kindKey } from '../kinds/kind-schema.js';
import type { Interests } from './interests.js';
import { nameToken } from './references.js';

/** The objects of one kind that belong to any ApplySet. */
export interface MemberView {
  readonly kind: KindName;
  readonly objects: CachedKind<UntypedObject>;
  readonly ofSet: (id: string) => UntypedObject[];
}

const byPartOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[APPLYSET.partOf];
const byId = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[APPLYSET.id];

/**
 * Watches the children of one definition's instances, and finds those of one instance without a scan.
 *
 * Members of other ApplySets are watched too, since they must not be taken. Objects outside any set are not cached.
 */
export class Members {
  readonly #views = new Map<string, MemberView>();
  readonly #byGroupKind = new Map<string, MemberView>();
  readonly #parents: (id: string) => KubeObject[];

  constructor(
    private readonly controller: RunningController<UntypedKind>,
    private readonly interests: Interests,
    private readonly client: Client,
  ) {
    this.#parents = controller.objects.index(byId);
  }

  /** The view of a kind, started if need be. It may not be filled yet. */
  view(kind: KindName): MemberView {
    const known = this.#views.get(kindKey(kind));
    if (known) return known;
    const objects = this.controller.watch({
      kind,
      labelSelector: APPLYSET.partOf,
      map: (child) => [
        ...this.#parents(byPartOf(child) ?? ''),
        ...this.interests.instancesOf([nameToken(kind, child.metadata)]).map(nameOf),
      ],
    });
    const view = { kind, objects, ofSet: objects.index(byPartOf) };
    this.#views.set(kindKey(kind), view);
    this.#byGroupKind.set(groupKindOf(kind), view);
    return view;
  }

  /** Filled views of the given kinds, and of the others in the instance's inventory that are still served. */
  async viewsFor(instance: KubeObject, kinds: readonly KindName[], signal: AbortSignal): Promise<MemberView[]> {
    const covered = new Set(kinds.map(groupKindOf));
    const others = applySetScope(instance).groupKinds.filter((groupKind) => !covered.has(groupKind));
    const views = [...kinds.map((kind) => this.view(kind)), ...(await this.#viewsByName(others))];
    for (const { objects } of views) if (!objects.synced) await objects.whenSynced({ signal });
    return views;
  }

  /** An inventory has no versions, so any version that is served will do. */
  async #viewsByName(groupKinds: readonly string[]): Promise<MemberView[]> {
    let discovered: KindName[] | undefined;
    const views: MemberView[] = [];
    for (const groupKind of groupKinds) {
      const named = (kind: KindName): boolean => groupKindOf(kind) === groupKind;
      const known = this.#byGroupKind.get(groupKind);
      const kind =
        (known?.objects.served ? known.kind : undefined) ??
        builtInKinds().find(named) ??
        (discovered ??= (await this.client.discover()).filter(
          ({ preferred, verbs }) => preferred && verbs.includes('watch'),
        )).find(named);
      if (kind) views.push(this.view(kind));
    }
    return views;
  }
}

/** An object of an instance's ApplySet, with the kind to address it by. */
export interface Member {
  readonly kind: KindName;
  readonly object: UntypedObject;
}

/** The members of one set, each once even if its kind is watched in two versions. */
export function membersOf(views: readonly MemberView[], setId: string): Member[] {
  const members = new Map<string, Member>();
  for (const { kind, ofSet } of views)
    for (const object of ofSet(setId)) members.set(object.metadata.uid, { kind, object });
  // Some controllers copy an object's labels to what they make from it, as from a Service to its EndpointSlices.
  const isCopy = ({ object }: Member): boolean =>
    (object.metadata.ownerReferences ?? []).some(
      ({ uid }) => members.has(uid) && nodeIdOf(members.get(uid)!) === nodeIdOf({ object }),
    );
  return [...members.values()].filter((member) => !isCopy(member));
}

export function nodeIdOf({ object }: Pick<Member, 'object'>): string | undefined {
  return object.metadata.labels?.[labels.nodeId];
}
