// `plan`, and how both commands find the cluster and report bad input.
import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { dump } from 'js-yaml';
import t from 'tap';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { reservePort } from '../../sandbox/ports.js';
import { ROOT } from '../../sandbox/processes.js';
import { denied, exists, leftovers } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm' });
await agones.addFleet('games', 'arena', { buffer: {} });
await api.create(make.namespace('empty'));

const plan = (args, options) => plane.sh(`agones-guard plan ${args}`, options);
const config = () => JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
const ONE_LINE = /^agones-guard: [^\n]+\n$/;

t.test('it needs no webhook, and its exit code is the verdict', async (t) => {
  t.match(await plan('games'), {
    code: 1,
    stdout: /^Blocked\. Namespace games holds 2 Agones GameServers\./,
  });
  t.same(await plan('empty'), {
    code: 0,
    stdout: 'Clear. Namespace empty: nothing of Agones depends on the namespace.\n',
    stderr: '',
  });
  await agones.addFleet('default', 'lobby');
  for (const name of ['default', 'kube-system', 'kube-public']) {
    t.match(await plan(name), { code: 0, stdout: /^[^\n]*Kubernetes never deletes[^\n]*\n$/ });
  }
});

t.test('JSON', async (t) => {
  const { code, stdout } = await plan('games --output json');
  t.equal(code, 1);
  t.match(JSON.parse(stdout), {
    namespace: 'games',
    decision: /^deny$/,
    blockers: [{ kind: 'GameServer', count: 2 }],
    steps: [{ text: /Delete the autoscalers/, commands: [/^kubectl delete .* --context sandbox$/] }],
    override: { commands: [/allow-deletion=true/] },
  });
  const { decision, blockers, steps } = JSON.parse((await plan('empty -o json')).stdout);
  t.strictSame([decision, blockers, steps], ['allow', [], []]);
});

t.test('it works as a kubectl plugin', async (t) => {
  const { bin } = JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  for (const [name, file] of Object.entries(bin).filter(([name]) => name.startsWith('kubectl-'))) {
    symlinkSync(path.join(ROOT, file), path.join(plane.folder, 'bin', name));
  }
  t.match(await plane.sh('kubectl agones-guard plan games'), { code: 1, stdout: /^Blocked/ });
});

t.test('kubeconfigs as people have them', async (t) => {
  const works = async (name, files) =>
    t.match(await plan('empty', { env: { KUBECONFIG: files } }), { code: 0, stderr: /^$/ }, name);
  await works(
    'a BOM, CRLF and blank documents',
    plane.write('windows', `\ufeff---\n---\n${dump(config())}---\n`.replaceAll('\n', '\r\n')),
  );

  const { users, ...rest } = config();
  const decoy = {
    ...config(),
    'current-context': 'none',
    users: [{ name: 'admin', user: { token: 'wrong' } }],
  };
  await works(
    'several files, one missing, the first winning',
    ['missing', plane.write('a', rest), plane.write('b', { users }), plane.write('c', decoy)].join(':'),
  );

  const credential = JSON.stringify({
    apiVersion: 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    status: { token: plane.token },
  });
  chmodSync(
    plane.write('sub/login', `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> runs\necho '${credential}'\n`),
    0o755,
  );
  await works(
    'an exec plugin, by a relative path',
    plane.writeKubeconfig('sub/exec', {
      exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './login' },
    }),
  );
  t.match(
    await plane.must('cat runs'),
    /^[^\n]*k8s\.io\/v1[^\n]*\n$/,
    'which runs once, and is told the format',
  );

  const { cert, key } = await plane.issue(['client'], new Date(), 'clientAuth');
  plane.write('sub/client.crt', cert);
  plane.write('sub/client.key', key);
  await api.create(make.clusterRoleBinding('by-certificate', 'cluster-admin', 'agones-guard'));
  await works(
    'a client certificate',
    plane.writeKubeconfig('sub/cert', { 'client-certificate': 'client.crt', 'client-key': 'client.key' }),
  );
  await api.delete('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/by-certificate');

  plane.write('.kube/config', config());
  await works('the home file', '');
  await plane.must('rm .kube/config');
});

t.test('bad input gets one line and exit code 2', async (t) => {
  const down = plane.writeKubeconfig('down', {}, `https://127.0.0.1:${await reservePort()}`);
  const cases = [
    ['plan nowhere', /no namespace nowhere in context sandbox/],
    ['plan ../secrets', /namespace name/],
    ['plan', /missing required argument/],
    ['doctor --context other', /no context "other" \(it has: sandbox\)/],
    ['doctor --output yaml', /text, json/],
    [`doctor --kubeconfig ${down}`, /cannot use the cluster at https:.*ECONNREFUSED/],
    [`doctor --kubeconfig ${plane.writeKubeconfig('stranger', { token: 'wrong' })}`, /Unauthorized/],
    [
      `doctor --kubeconfig ${plane.writeKubeconfig('no-plugin', { exec: { command: 'no-such-login' } })}`,
      /exec plugin no-such-login/,
    ],
    [
      `plan games --kubeconfig ${plane.writeKubeconfig('nobody', { token: plane.token, as: 'nobody' })}`,
      /missing permission to get namespaces/,
    ],
  ];
  for (const [args, cause] of cases) {
    const result = await plane.sh(`agones-guard ${args}`);
    t.match(result, { code: 2, stdout: /^$/, stderr: ONE_LINE }, args);
    t.match(result.stderr, cause);
  }
  t.match(await plan('games', { env: { KUBECONFIG: '' } }), {
    code: 2,
    stderr: /no cluster: found no kubeconfig/,
  });
});

t.test("it says when the guard's namespaceSelector leaves a blocked namespace out", async (t) => {
  await guard.install();
  const select = (matchLabels) => guard.editWebhooks(() => ({ namespaceSelector: { matchLabels } }));
  const warning = /namespaceSelector leaves games out, so the webhook would let this deletion through/;
  t.notMatch((await plan('games')).stdout, warning);
  await select({ guarded: 'yes' });
  t.match(await plan('games'), { code: 1, stdout: warning });
  t.match(JSON.parse((await plan('games -o json')).stdout), { decision: /^deny$/, warnings: [warning] });
  await select(null);
});

t.test('a user with rights in one namespace gets the steps that are confined to it', async (t) => {
  await agones.addFleet('team', 'arena', { buffer: {} });
  await plane.apply(make.roleBinding('team', 'owner', 'cluster-admin', 'member'));
  const env = { KUBECONFIG: plane.writeKubeconfig('member', { token: plane.token, as: 'member' }) };
  const { code, stdout } = await plan('team', { env });
  t.equal(code, 1);
  await follow(plane, stdout, { env });
  t.same(await api.list('/apis/agones.dev/v1/namespaces/team/gameservers'), []);
  t.ok(await exists(api, 'team'), 'its deletion was a dry run');
  t.match(await plan('team', { env }), { code: 2, stderr: /kubectl delete namespace team --dry-run=server/ });
});

t.test("its commands are the webhook's, and cannot land in another cluster", async (t) => {
  await agones.allocate('games', 'arena');
  const named = {
    ...config(),
    'current-context': 'other',
    contexts: [{ name: "my team's", context: config().contexts[0].context }],
  };
  const file = plane.write('two words', named);
  const { stdout } = await plan(`agones-system --kubeconfig '${file}' --context "my team's"`);
  const pin = / --kubeconfig '[^']+two words' --(kube-)?context 'my team'\\''s'/g;

  const commands = commandsIn(stdout);
  t.match(stdout, /^ +agones-guard teardown agones-system --kubeconfig/m);
  t.same(
    commands.map((line) => line.replace(pin, '')),
    commandsIn(await denied(plane, 'kubectl delete namespace agones-system')),
  );
  for (const line of commands) t.equal(line.match(pin)?.length, 1);
  t.notMatch(stdout, / more\n/, 'no list of names is cut short');

  await follow(plane, stdout, {
    env: { KUBECONFIG: plane.writeKubeconfig('elsewhere', { token: 'wrong' }) },
  });
  t.notOk(await exists(api, 'agones-system'));
  t.same(await leftovers(plane), []);
});
