// The floor: the least that a Node process can do for the Widget job. It lists and watches both kinds, and 16 workers
// make two writes per object. It is no operator: it has no retries, no relist, no validation and no repair.
import fs from 'node:fs';
import http2 from 'node:http2';

const WIDGETS = '/apis/bench.example.com/v1/namespaces/bench/widgets';
const CONFIGMAPS = '/api/v1/namespaces/bench/configmaps';

const { clusters, users } = JSON.parse(fs.readFileSync(process.env.KUBECONFIG, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const authorization = `Bearer ${users[0].user.token}`;
const session = http2.connect(server, { ca: Buffer.from(ca, 'base64') });

const send = (method, path, headers, body) =>
  new Promise((resolve, reject) => {
    const stream = session.request({ ':method': method, ':path': path, authorization, ...headers });
    stream.on('response', (response) => resolve({ status: response[':status'], stream }));
    stream.on('error', reject).end(body);
  });

const readAll = (stream) =>
  new Promise((resolve, reject) => {
    const chunks = [];
    stream.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
    stream.on('end', () => resolve(Buffer.concat(chunks).toString()));
  });

async function patch(path, type, object) {
  const { status, stream } = await send('PATCH', path, { 'content-type': type }, JSON.stringify(object));
  const body = await readAll(stream);
  if (status >= 300) throw new Error(`PATCH ${path}: ${body}`);
  return JSON.parse(body);
}

async function watch(path, onObject) {
  const list = JSON.parse(await readAll((await send('GET', path)).stream));
  let { resourceVersion } = list.metadata;
  // The server hangs up on a watcher that falls behind, even in this short run.
  const resume = async () => {
    const { stream } = await send('GET', `${path}?watch=1&resourceVersion=${resourceVersion}`);
    let rest = '';
    stream.setEncoding('utf8').on('end', () => void resume());
    stream.on('data', (chunk) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop();
      for (const { object } of lines.map((line) => JSON.parse(line))) {
        ({ resourceVersion } = object.metadata);
        onObject(object);
      }
    });
  };
  list.items.forEach(onObject);
  await resume();
}

async function reconcile({ apiVersion, kind, metadata: { name, uid }, spec }) {
  await patch(`${CONFIGMAPS}/${name}?fieldManager=floor&force=true`, 'application/apply-patch+yaml', {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
    data: { size: String(spec.size), color: spec.color },
  });
  await patch(`${WIDGETS}/${name}/status`, 'application/merge-patch+json', { status: { observedSize: spec.size } });
}

const cache = new Map();
const queue = [];
let idle = 16;
async function work() {
  idle--;
  while (queue.length > 0) await reconcile(queue.shift());
  idle++;
}

await watch(CONFIGMAPS, (map) => cache.set(map.metadata.uid, map));
await watch(WIDGETS, (widget) => {
  cache.set(widget.metadata.uid, widget);
  if (widget.status?.observedSize === widget.spec.size) return;
  queue.push(widget);
  if (idle > 0) void work();
});
