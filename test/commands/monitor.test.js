import { createServer } from 'node:net';
import t from 'tap';
import { DIAGNOSES } from '../../dist/doctor/index.js';
import { listenOnLoopback } from '../sandbox/ports.js';
import { eventually, run } from '../sandbox/processes.js';
import { CLI, Replica } from '../sandbox/replica.js';
import { localApi } from '../support/offline/local-api.js';

const { kubeconfig, port } = await localApi(t);

t.test('started while the API server is down, it stays up, and no check reads as clean', async (t) => {
  const down = await listenOnLoopback(createServer((socket) => socket.destroy()).unref());
  const file = kubeconfig({ token: 'a' }, { server: `https://127.0.0.1:${down}` });
  const monitor = await Replica.start(['monitor', `--kubeconfig=${file}`]);
  t.teardown(() => monitor.stop());
  await eventually('it has run', () => monitor.isReady());
  const { text } = await monitor.ops('/metrics');
  t.same(
    text.match(/^agones_guard_check_skipped.*/gm),
    DIAGNOSES.map(({ id }) => `agones_guard_check_skipped{id="${id}",code="unreachable"} 1`),
  );
  t.equal((await monitor.ops('/healthz')).status, 200);
});

t.test('what it cannot start with is named', async (t) => {
  for (const [flag, cluster, cause] of [
    ['--ops-port=http', {}, /--ops-port.*whole number/],
    [`--ops-port=${port}`, {}, `cannot listen on port ${port}`],
    ['--ops-port=0', { 'certificate-authority': 'gone' }, 'cannot read certificate-authority'],
  ]) {
    const args = ['monitor', '--host=127.0.0.1', flag, `--kubeconfig=${kubeconfig({ token: 'a' }, cluster)}`];
    const { code, stderr } = await run(process.execPath, [CLI, ...args]);
    t.equal(code, 2);
    t.match(stderr, cause);
  }
});
