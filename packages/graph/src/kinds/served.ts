import { typeFromSchema, types, type Schema } from '@sdk/cel';
import { ApiError, UnknownKindError, type Client, type KindName } from '@sdk/core';
import { findBuiltInKind, getField, groupOf, ignoreNotFound } from '@sdk/core/internal';
import { kindKey, objectType, withKinds, type KindCatalog, type KindSchema } from './kind-schema.js';

type Published = Schema & { 'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[] };

/** The schemas that a server publishes. Each group version's document is fetched once, when first needed. */
export class ServedKinds {
  readonly #documents = new Map<string, Promise<Map<string, KindSchema['type']>>>();

  constructor(
    private readonly client: Client,
    private readonly bundled: KindCatalog,
  ) {}

  /** A catalog of those among `names` that the server serves. The bundled kinds only add to its suggestions. */
  async catalog(names: readonly KindName[]): Promise<KindCatalog> {
    const distinct = [...new Map(names.map((name) => [kindKey(name), name])).values()];
    const found = await Promise.all(distinct.map(async (name) => [name, await this.#find(name)] as const));
    const served = found.filter((entry): entry is [KindName, KindSchema] => entry[1] !== undefined);
    return withKinds({ ...this.bundled, find: () => undefined }, served);
  }

  async #find(name: KindName): Promise<KindSchema | undefined> {
    try {
      const { namespaced } = findBuiltInKind(name) ?? (await this.client.resolve(name));
      const type = (await this.#document(name.apiVersion)).get(kindKey(name)) ?? this.bundled.find(name)?.type;
      return { namespaced, type: type ?? objectType(undefined, this.bundled.metadata) };
    } catch (error) {
      if (error instanceof UnknownKindError) return undefined;
      throw error;
    }
  }

  #document(apiVersion: string): Promise<Map<string, KindSchema['type']>> {
    const document = this.#documents.get(apiVersion) ?? this.#fetch(apiVersion);
    this.#documents.set(apiVersion, document);
    document.catch(() => this.#documents.delete(apiVersion));
    return document;
  }

  async #fetch(apiVersion: string): Promise<Map<string, KindSchema['type']>> {
    const path = `/openapi/v3/${groupOf(apiVersion) ? 'apis' : 'api'}/${apiVersion}`;
    const document = await this.client.request({ path }).catch((error: unknown) => {
      return error instanceof ApiError && error.code === 403 ? undefined : ignoreNotFound(error);
    });
    const schemas = withoutProse(getField(getField(document, 'components'), 'schemas') ?? {});
    const resolve = (reference: string): Schema | undefined =>
      getField(schemas, reference.split('/').at(-1)!) as Schema | undefined;
    const entries = Object.values(schemas).flatMap((schema) =>
      (schema['x-kubernetes-group-version-kind'] ?? []).map(({ group, version, kind }) => {
        const key = kindKey({ apiVersion: group ? `${group}/${version}` : version, kind });
        return [key, schema.properties ? typeFromSchema(schema, resolve) : types.object({}, types.dyn)] as const;
      }),
    );
    return new Map(entries);
  }
}

/** Descriptions are nine tenths of a document, and it is kept for as long as the process runs. */
function withoutProse(schemas: unknown): Record<string, Published> {
  const text = JSON.stringify(schemas, (key, value: unknown) =>
    key === 'description' && typeof value === 'string' ? undefined : value,
  );
  return JSON.parse(text) as Record<string, Published>;
}
