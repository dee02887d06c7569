// The Widget job as one writes it by hand on @kubernetes/client-node 1.4: informers for both kinds, a keyed queue with
// 16 workers, and no write when the caches agree. The library opens a connection for every request, so this shares one
// agent through its middleware hook, which makes it the stronger peer.
import https from 'node:https';
import * as k8s from '@kubernetes/client-node';

const namespace = 'bench';
const resource = { group: 'bench.example.com', version: 'v1', plural: 'widgets', namespace };
const mergePatch = k8s.setHeaderOptions('Content-Type', k8s.PatchStrategy.MergePatch);

const config = new k8s.KubeConfig();
config.loadFromFile(process.env.KUBECONFIG);
let agent;
const shareAgent = {
  async pre(request) {
    request.setAgent((agent ??= new https.Agent({ ...request.getAgent().options, keepAlive: true })));
    return request;
  },
  post: async (response) => response,
};
const client = (Api) =>
  new Api(
    k8s.createConfiguration({
      baseServer: new k8s.ServerConfiguration(config.getCurrentCluster().server, {}),
      authMethods: { default: config },
      promiseMiddleware: [shareAgent],
    }),
  );
const core = client(k8s.CoreV1Api);
const custom = client(k8s.CustomObjectsApi);
const maps = k8s.makeInformer(config, '/api/v1/namespaces/bench/configmaps', () =>
  core.listNamespacedConfigMap({ namespace }),
);
const widgets = k8s.makeInformer(config, '/apis/bench.example.com/v1/namespaces/bench/widgets', () =>
  custom.listNamespacedCustomObject(resource),
);

async function reconcile(name) {
  const widget = widgets.get(name, namespace);
  if (!widget) return;
  const {
    apiVersion,
    kind,
    metadata: { uid },
    spec,
    status,
  } = widget;
  const data = { size: String(spec.size), color: spec.color };
  const body = { metadata: { name, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] }, data };
  const map = maps.get(name, namespace);
  if (!map) await core.createNamespacedConfigMap({ namespace, body });
  else if (map.data?.size !== data.size || map.data?.color !== data.color)
    await core.replaceNamespacedConfigMap({ namespace, name, body });
  if (status?.observedSize !== spec.size) {
    await custom.patchNamespacedCustomObjectStatus(
      { ...resource, name, body: { status: { observedSize: spec.size } } },
      mergePatch,
    );
  }
}

const waiting = new Set();
const active = new Set();
function enqueue(name) {
  waiting.add(name);
  pump();
}
function pump() {
  for (const name of waiting) {
    if (active.size >= 16) return;
    if (active.has(name)) continue;
    waiting.delete(name);
    active.add(name);
    reconcile(name)
      .catch((error) => {
        console.error(name, error.message);
        setTimeout(enqueue, 1000, name);
      })
      .finally(() => {
        active.delete(name);
        pump();
      });
  }
}

for (const informer of [maps, widgets]) {
  for (const event of ['add', 'update', 'delete']) informer.on(event, (object) => enqueue(object.metadata.name));
  informer.on('error', (error) => {
    console.error(error.message);
    setTimeout(() => void informer.start(), 1000);
  });
  await informer.start();
}
