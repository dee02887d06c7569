import type { Manifest } from '@sdk/core';
import { jsonEqual } from '@sdk/core/internal';
import { toYaml } from '@sdk/core/internal/input';
import * as objects from '../kustomize/objects.js';
import { crdFile, install, withCertManager } from '../kustomize/plugin.js';
import type { GenerateContext, Plugin, PluginFile, ScaffoldContext } from '../plugin.js';
import { RELEASE_NAMESPACE, Template } from './template.js';

/** A Helm chart in `charts/NAME`. The user owns `Chart.yaml` and `values.yaml`, and the templates follow from the code. */
export const helmPlugin: Plugin = { key: 'helm.opsdk.dev/v1', scaffold, generate };

const METRICS = '.Values.metrics.enabled';
const CERT_MANAGER = '.Values.certManager.enabled';

function scaffold({ name }: ScaffoldContext): PluginFile[] {
  const chart = { apiVersion: 'v2', name, description: 'A Kubernetes operator', version: '0.1.0', appVersion: '0.1.0' };
  const values = `image:
  ${toYaml({ repository: name })}  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica works and the others stand by. All of them serve webhooks.
replicas: 1
${toYaml({ resources: objects.RESOURCES })}# More variables, such as { name: OPSDK_LOG_LEVEL, value: debug }.
env: []
nodeSelector: {}
tolerations: []
affinity: {}

crd:
  enabled: true
  # Deleting a CRD deletes all its objects, so an uninstall leaves the CRDs.
  keep: true
metrics:
  enabled: true
webhook:
  # The admission webhooks. Conversions are always served.
  enabled: true
certManager:
  # Without it, the operator makes and renews its own certificates.
  enabled: false
prometheus:
  # A ServiceMonitor for the Prometheus Operator.
  enabled: false
networkPolicy:
  # Metrics only for namespaces with the label metrics=enabled.
  enabled: false
`;
  return [
    { path: `charts/${name}/Chart.yaml`, content: toYaml(chart) },
    { path: `charts/${name}/values.yaml`, content: values },
  ];
}

async function generate(context: GenerateContext): Promise<PluginFile[]> {
  const { deployment } = context;
  const namespaces = deployment.namespaces?.map((each) => (each === deployment.namespace ? RELEASE_NAMESPACE : each));
  const placed = { namespace: RELEASE_NAMESPACE, namespaces };
  const usual = await install(context, placed);
  const unmetered = await install(context, { ...placed, metrics: false });
  const certified = await install(context, { ...placed, ...withCertManager(deployment) });
  const template = new Template();

  const annotated = (object: Manifest, more: object = {}): object => {
    const injection = objects.injection(certified, object);
    const annotations = {
      ...object.metadata.annotations,
      ...more,
      ...(injection && { injection: template.when(CERT_MANAGER, injection) }),
    };
    return { ...object, metadata: { ...object.metadata, annotations } };
  };
  const keep = { keep: template.when('.Values.crd.keep', { 'helm.sh/resource-policy': 'keep' }) };
  const only = (one: objects.Installation, other: objects.Installation): Manifest[] =>
    one.manifests.rbac.filter((object) => !other.manifests.rbac.some((each) => jsonEqual(each, object)));
  const [forMetrics, forOwnCertificates] = [only(usual, unmetered), only(usual, certified)];
  const always = usual.manifests.rbac.filter((object) => ![...forMetrics, ...forOwnCertificates].includes(object));

  const files = {
    // As templates and not in `crds`, because Helm never upgrades those.
    ...Object.fromEntries(
      usual.manifests.crds.map((crd) => [
        `crd/${crdFile(crd)}`,
        template.documents([annotated(crd, keep)], '.Values.crd.enabled'),
      ]),
    ),
    rbac:
      template.documents([...always, ...objects.userRoles(usual)]) +
      template.documents(forMetrics, METRICS) +
      template.documents(forOwnCertificates, `not ${CERT_MANAGER}`) +
      template.documents(only(certified, usual), CERT_MANAGER),
    deployment: template.documents([deploymentTemplate(template, usual, unmetered, certified)]),
    metrics:
      template.documents(objects.metricsService(usual), METRICS) +
      template.documents(objects.serviceMonitor(usual), `and ${METRICS} .Values.prometheus.enabled`),
    webhook:
      template.documents(objects.webhookService(usual)) +
      template.documents(
        usual.manifests.webhooks.map((each) => annotated(each)),
        '.Values.webhook.enabled',
      ) +
      template.documents(objects.certificate(certified), CERT_MANAGER),
    'network-policy': template.documents(objects.networkPolicy(usual), '.Values.networkPolicy.enabled'),
  };
  return Object.entries(files)
    .filter(([, content]) => content)
    .map(([file, content]) => ({ path: `charts/${context.name}/templates/${file}.yaml`, content }));
}

function deploymentTemplate(
  template: Template,
  usual: objects.Installation,
  unmetered: objects.Installation,
  certified: objects.Installation,
): Manifest {
  const { env } = usual.manifests;
  const { volumeMounts, volumes } = objects.certificateMount(certified);
  const certificate = certified.manifests.env.filter(({ name }) => !env.some((each) => each.name === name));
  const mounts = certificate.length > 0;
  const container = {
    image: template.scalar(
      'printf "%v:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote',
    ),
    imagePullPolicy: template.scalar('.Values.image.pullPolicy'),
    env: [
      ...template.list(METRICS, env, unmetered.manifests.env),
      ...template.list(CERT_MANAGER, certificate, []),
      template.items('.Values.env'),
    ],
    ports: template.list(METRICS, objects.containerPorts(usual), objects.containerPorts(unmetered)),
    resources: template.value('.Values.resources'),
    ...(mounts && { volumeMounts: template.when(CERT_MANAGER, { volumeMounts }) }),
  };
  const fields = ['imagePullSecrets', 'nodeSelector', 'tolerations', 'affinity'];
  const pod = {
    ...Object.fromEntries(fields.map((field) => [field, template.value(`.Values.${field}`)])),
    ...(mounts && { volumes: template.when(CERT_MANAGER, { volumes }) }),
  };
  return objects.deploymentOf(usual, { container, pod, replicas: template.scalar('.Values.replicas') });
}
