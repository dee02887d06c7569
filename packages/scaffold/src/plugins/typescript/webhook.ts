import { camel, enclose, identifierOf, importLines, literal, pascal, quote } from '../../code/text.js';
import { apiPath, samplePath, testPath, webhookPath, type AdmissionType } from '../../model/layout.js';
import { hubOf } from '../../model/project.js';
import { describeResource, type Resource } from '../../model/resource.js';
import type { PluginFile, ScaffoldContext } from '../plugin.js';
import { kindImport } from './api.js';
import { FIXTURES_MODULE } from './development.js';

export const ADMISSION_TYPES = ['defaulting', 'validation'] as const;

/** What a webhook's module exports. */
export function webhookExport({ kind }: Resource, type: AdmissionType | 'conversion'): string {
  return camel(kind) + pascal(type);
}

/** Each type has a file of its own, so adding one never touches the code of another. */
export function webhookFiles(context: ScaffoldContext, resource: Resource): PluginFile[] {
  const hub = hubOf(context.project, resource);
  return [
    ...ADMISSION_TYPES.filter((type) => resource.webhooks?.[type]).flatMap((type) =>
      admission(context, resource, type),
    ),
    ...(hub?.api && resource.api ? conversion(context, resource, hub) : []),
  ];
}

// The examples use only metadata, so they compile whatever has become of the schema.
function admission(context: ScaffoldContext, resource: Resource, type: AdmissionType): PluginFile[] {
  const { project, name } = context;
  const path = webhookPath(project, resource, type);
  const imported = kindImport(project, resource);
  const own = Boolean(resource.api?.crdVersion);
  const customPath = resource.webhooks?.[`${type}Path`];
  const options = [
    `id: '${type}'`,
    ...(customPath ? [`path: ${quote(customPath)}`] : []),
    ...(own ? [] : [`labels: ${literal({ [name]: 'enabled' })}`]),
  ];
  const body =
    type === 'defaulting'
      ? `({ object, user }) => {
    object.metadata.annotations = { [OWNER]: user.username, ...object.metadata.annotations };
  }`
      : `({ object, reject }) => {
    if (object.metadata.annotations?.[OWNER] === '') reject(\`metadata.annotations[\${OWNER}]\`, 'must not be empty');
  }`;
  const purpose =
    type === 'defaulting'
      ? `Changes an object before it is stored.${own ? ' A constant default belongs in the schema.' : ''}`
      : `Judges an object before it is stored.${own ? ' A rule that the schema can express belongs there.' : ''}`;
  const optIn = own
    ? ''
    : '\n  // Only objects with this label are sent here, so all others can be written while the operator is down.';
  const content = `${importLines(path, [['handlers', '@sdk/handlers'], imported])}

const OWNER = ${quote(ownerKey(context))};

/** ${purpose} */
export const ${webhookExport(resource, type)} = handlers(${imported[0]}).${type === 'defaulting' ? 'mutate' : 'validate'}(${optIn}
  ${enclose('{', options, '}', Infinity)},
  ${body},
);
`;
  return [
    { path, content },
    { path: testPath(path), content: admissionTest(context, resource, type, testPath(path)) },
  ];
}

function ownerKey({ project }: ScaffoldContext): string {
  return project.domain ? `${project.domain}/owner` : 'owner';
}

const POD = { containers: [{ name: 'app', image: 'nginx' }] };
const WORKLOAD = {
  selector: { matchLabels: { app: 'example' } },
  template: { metadata: { labels: { app: 'example' } }, spec: POD },
};

/** The least that the server takes, for the built-in kinds that most often get a webhook. */
const EXAMPLES = new Map<string, object>([
  ['v1 ConfigMap', {}],
  ['v1 Namespace', {}],
  ['v1 Pod', { spec: POD }],
  ['v1 Secret', {}],
  ['v1 Service', { spec: { ports: [{ port: 80 }] } }],
  ['apps/v1 DaemonSet', { spec: WORKLOAD }],
  ['apps/v1 Deployment', { spec: WORKLOAD }],
  ['apps/v1 StatefulSet', { spec: WORKLOAD }],
]);

function admissionTest(context: ScaffoldContext, resource: Resource, type: AdmissionType, path: string): string {
  const { apiVersion, origin } = describeResource(resource);
  const example = EXAMPLES.get(`${apiVersion} ${resource.kind}`);
  if (origin !== 'own' && !example) return registrationTest(resource, type, path);
  const imported = kindImport(context.project, resource);
  const [kind] = imported;
  const owner = quote(ownerKey(context));
  const metadata = { generateName: 'example-', labels: { [context.name]: 'enabled' } };
  const sample = example ? literal({ metadata, ...example }) : `readSample(${kind}, ${quote(samplePath(resource))})`;
  const test =
    type === 'defaulting'
      ? `it('makes whoever creates it the owner', async ({ client, admin }) => {
  // The API server takes a moment to learn of a new webhook.
  await eventually(async () => {
    const created = await client.create(${kind}, sample, { dryRun: true });
    expect(created.metadata.annotations).toMatchObject({ ${owner}: admin.user });
  });
});`
      : `it('admits the sample', async ({ client }) => {
  await expect(client.create(${kind}, sample, { dryRun: true })).resolves.toBeDefined();
});

it('refuses an empty owner', async ({ client }) => {
  const unowned = { ...sample, metadata: { ...sample.metadata, annotations: { ${owner}: '' } } };

  // The API server takes a moment to learn of a new webhook.
  await eventually(() => expect(client.create(${kind}, unowned, { dryRun: true })).rejects.toThrow('must not be empty'));
});`;
  const imports = importLines(path, [
    ['eventually', '@sdk/testing'],
    ['expect', 'vitest'],
    imported,
    ['it', FIXTURES_MODULE],
    ...(example ? [] : [['readSample', FIXTURES_MODULE] as const]),
  ]);
  return `${imports}\n\nconst sample = ${sample};\n\n${test}\n`;
}

function registrationTest(resource: Resource, type: AdmissionType, path: string): string {
  const configuration = `${type === 'defaulting' ? 'Mutating' : 'Validating'}WebhookConfiguration`;
  const { plural } = describeResource(resource);
  return `${importLines(path, [
    [configuration, '@sdk/core/kinds'],
    ['expect', 'vitest'],
    ['it', FIXTURES_MODULE],
  ])}

// To test what it does, create a valid object with \`client.create(Kind, object, { dryRun: true })\`.
it('is registered with the API server', async ({ client }) => {
  const webhooks = (await client.list(${configuration})).flatMap((configuration) => configuration.webhooks ?? []);

  expect(webhooks.flatMap(({ rules }) => rules)).toContainEqual(expect.objectContaining({ resources: [${quote(plural)}] }));
});
`;
}

function conversion({ project }: ScaffoldContext, spoke: Resource, hub: Resource): PluginFile[] {
  const path = webhookPath(project, spoke, 'conversion');
  const kind = identifierOf(spoke.kind);
  const imports = (prefix: string): [string, string][] => [
    [`${prefix}${kind} as Hub`, apiPath(project, hub)],
    [`${prefix}${kind} as Spoke`, apiPath(project, spoke)],
  ];
  const content = `${importLines(path, [['type Conversion', '@sdk/core'], ['type ObjectOf', '@sdk/core'], ...imports('type ')])}

/** Between ${spoke.version} and ${hub.version}, which is stored. There and back again must lose nothing. */
export const ${webhookExport(spoke, 'conversion')}: Conversion<ObjectOf<typeof Hub>, ObjectOf<typeof Spoke>> = {
  toHub: ({ spec, status }) => ({ spec, status }),
  fromHub: ({ spec, status }) => ({ spec, status }),
};
`;
  const test = `${importLines(testPath(path), [['expect', 'vitest'], ...imports(''), ['it', FIXTURES_MODULE], ['readSample', FIXTURES_MODULE]])}

it('loses nothing on the way to ${hub.version} and back', async ({ client }) => {
  const sample = readSample(Spoke, ${quote(samplePath(spoke))});
  const created = await client.create(Spoke, sample);

  expect((await client.get(Hub, created)).apiVersion).toBe(Hub.apiVersion);
  expect((await client.get(Spoke, created)).spec).toMatchObject(sample.spec ?? {});
});
`;
  return [
    { path, content },
    { path: testPath(path), content: test },
  ];
}
