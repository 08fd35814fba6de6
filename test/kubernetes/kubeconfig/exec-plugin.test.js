import { readFileSync } from 'node:fs';
import t from 'tap';
import { after } from '../../../dist/deadline.js';
import { issueLeaf } from '../../../dist/webhook/tls/issue.js';
import { run } from '../../sandbox/processes.js';
import { CLI } from '../../sandbox/replica.js';
import { localApi, READ } from '../../support/offline/local-api.js';

const { client, kubeconfig, file, answers, requests, tokens, authority, port } = await localApi(t);
const apiVersion = 'client.authentication.k8s.io/v1';
const runs = file('runs', '');
const infos = () =>
  readFileSync(runs, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** `status` is expanded by the shell, in which $RUN counts the plugin's runs. */
function plugin(status, { first = '', ...fields } = {}) {
  file('runs', '');
  const script = `#!/bin/sh
printf '%s\\n' "$KUBERNETES_EXEC_INFO" >> '${runs}'
RUN=$(grep -c . '${runs}')
${first}
cat <<END
${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}
END`;
  return { exec: { apiVersion, command: file('login', script, 0o755), interactiveMode: 'Never', ...fields } };
}
const read = (api) => api.send(READ, after(60_000));

t.test('it gets its arguments and variables, and no word of the cluster', async (t) => {
  await read(
    client(plugin({ token: '$1-$REALM' }, { args: ['ann'], env: [{ name: 'REALM', value: 'ops' }] })),
  );
  t.same(tokens(), ['ann-ops']);
  t.strictSame(infos(), [{ kind: 'ExecCredential', apiVersion, spec: { interactive: false } }]);
});

t.test('provideClusterInfo', async (t) => {
  const extensions = [
    { name: 'other', extension: {} },
    { name: 'client.authentication.k8s.io/exec', extension: { audience: 'games' } },
  ];
  await read(client(plugin({ token: 'a' }, { provideClusterInfo: true }), { extensions }));
  t.strictSame(infos()[0].spec.cluster, {
    server: `https://127.0.0.1:${port}`,
    'certificate-authority-data': btoa(authority.cert),
    config: { audience: 'games' },
  });
});

t.test('it may give a certificate', async (t) => {
  const { cert, key } = await issueLeaf(authority, ['ann'], new Date(), 1, 'clientAuth');
  await read(client(plugin({ clientCertificateData: cert, clientKeyData: key })));
  t.same([requests[0].certified, tokens()], [true, [undefined]]);
});

t.test("the file's own token beats it", async (t) => {
  await read(client({ ...plugin({ token: 'a' }), token: 'own' }));
  t.same([tokens(), infos()], [['own'], []]);
});

t.test('many refused calls run it once more', async (t) => {
  const api = client(plugin({ token: '$RUN' }));
  answers.push([401], [401], [401]);
  await Promise.allSettled([read(api), read(api), read(api)]);
  await read(api);
  t.same([infos().length, tokens().at(-1)], [2, '2']);
});

t.test('its token is kept until it expires, or for good', async (t) => {
  let skipped = 0;
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    t.capture(clock, 'now', () => now() + skipped);
  }
  for (const [expirationTimestamp, expected] of [
    [new Date(Date.now() + 3_600_000), ['1', '1', '2']],
    [undefined, ['1', '1', '1']],
  ]) {
    const api = client(plugin({ token: '$RUN', expirationTimestamp }));
    for (skipped of [0, 600_000, 7_200_000]) await read(api);
    skipped = 0;
    t.same(tokens().slice(-3), expected);
  }
});

const plan = (user) => [process.execPath, CLI, 'plan', 'a', `--kubeconfig=${kubeconfig(user)}`];

t.test('in a terminal it prompts, unless its mode is Never', async (t) => {
  const first = `echo 'Code?' >&2; read -r CODE`;
  for (const [interactiveMode, token] of [
    ['Always', 'code-1234'],
    ['IfAvailable', 'code-1234'],
    ['Never', 'code-'],
  ]) {
    answers.push([418]);
    const command = plan(plugin({ token: 'code-$CODE' }, { first, interactiveMode }));
    const line = command.map((word) => `'${word}'`).join(' ');
    const { stdout } = await run('script', ['-qec', line, '/dev/null'], { input: '1234\n' });
    t.match(stdout, /Code\?[^]*HTTP 418/);
    t.same(
      [tokens().at(-1), infos()[0].spec.interactive],
      [token, interactiveMode !== 'Never'],
      interactiveMode,
    );
  }
});

t.test('a plugin that fails gets one line', async (t) => {
  for (const [fields, cause] of [
    [{ interactiveMode: 'Always' }, /standard input is not a terminal/],
    [{ interactiveMode: 'Sometimes' }, /exec\.interactiveMode: /],
    [{ command: 'no-such-login', installHint: 'Get it\nfrom ops.' }, /not installed\. Get it from ops\./],
    [{ first: 'echo locked out >&2; exit 1' }, /exec plugin \S+login: locked out/],
    [{ first: 'exit 3' }, /ended with 3/],
    [{ first: 'echo secret' }, /printed no ExecCredential with a token, or with a certificate and key\n/],
  ]) {
    const [node, ...args] = plan(plugin({ token: 'a' }, fields));
    const { code, stderr } = await run(node, args);
    t.same([code, stderr.split('\n').length], [2, 2]);
    t.match(stderr, cause);
  }
});
