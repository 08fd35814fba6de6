// A real etcd, kube-apiserver and kube-controller-manager, all on loopback, with their own kubeconfig.
import { randomUUID } from 'node:crypto';
import { mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { issueAuthority, issueLeaf } from '../../dist/webhook/tls/issue.js';
import { CATALOGUE } from './programs/catalogue.js';
import { apiClient, request } from './http.js';
import { reservePort } from './ports.js';
import { cleanEnv, eventually, must, ROOT, run, scratchFolder, start } from './processes.js';
import { provide } from './programs/programs.js';

export class ControlPlane {
  folder = scratchFolder();
  token = randomUUID();
  /** Those that kube-controller-manager runs when it next starts. */
  controllers = new Set(['namespace', 'garbagecollector']);
  #children = new Map();
  #clients = [];
  #etcdUrl;

  /** Collecting garbage less often than Go's default of 100 trades memory for time. */
  async start({ goGc = 400 } = {}) {
    this.goGc = goGc;
    await this.#linkPrograms();
    this.authority = await issueAuthority(new Date(), 30);
    const serving = await this.issue(['127.0.0.1', 'localhost']);
    const [etcd, peer, port] = await Promise.all([reservePort(), reservePort(), reservePort()]);
    const [etcdUrl, peerUrl] = [etcd, peer].map((number) => `http://127.0.0.1:${number}`);
    this.#etcdUrl = etcdUrl;
    this.server = `https://127.0.0.1:${port}`;
    this.kubeconfig = this.writeKubeconfig('admin', { token: this.token });
    this.api = this.client(this.token);
    this.env = {
      ...cleanEnv,
      GOGC: String(goGc),
      HOME: this.folder,
      KUBECONFIG: this.kubeconfig,
      PATH: [path.join(this.folder, 'bin'), path.dirname(process.execPath), cleanEnv.PATH].join(
        path.delimiter,
      ),
    };

    this.#launch('etcd', [
      `--data-dir=${path.join(this.folder, 'etcd')}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--heartbeat-interval=20',
      '--election-timeout=100',
    ]);
    // The API server would give up on a slow etcd after 20 s.
    await this.#untilReady('etcd', async () => (await request(`${etcdUrl}/health`)).status === 200);
    const key = this.write('apiserver.key', serving.key);
    this.apiServerFlags = [
      `--etcd-servers=${etcdUrl}`,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      // With any other range, the API server would dial ClusterIPs off this machine.
      '--service-cluster-ip-range=127.0.1.0/24',
      `--tls-cert-file=${this.write('apiserver.crt', serving.cert)}`,
      `--tls-private-key-file=${key}`,
      `--client-ca-file=${this.write('ca.crt', this.authority.cert)}`,
      `--token-auth-file=${this.write('tokens.csv', `${this.token},admin,admin,system:masters\n`)}`,
      '--authorization-mode=RBAC',
      `--service-account-issuer=${this.server}`,
      `--service-account-key-file=${key}`,
      `--service-account-signing-key-file=${key}`,
    ];
    await this.startApiServer();
    await this.restartControllers();
    return this;
  }

  /** The garbage collector looks for new kinds as it starts, and then only every 30 s. */
  async restartControllers({ asOneUser = false } = {}) {
    await this.#children.get('kube-controller-manager')?.end();
    const manager = {
      token: this.token,
      as: 'system:kube-controller-manager',
      'as-groups': ['system:masters'],
    };
    this.#launch('kube-controller-manager', [
      `--kubeconfig=${asOneUser ? this.writeKubeconfig('manager', manager) : this.kubeconfig}`,
      `--controllers=${[...this.controllers].join()}`,
      `--use-service-account-credentials=${!asOneUser}`,
      '--leader-elect=false',
      '--secure-port=0',
    ]);
  }

  async etcdVersion() {
    return (await request(`${this.#etcdUrl}/version`)).body.etcdserver;
  }

  async startApiServer(extraFlags = []) {
    this.#launch('kube-apiserver', [...this.apiServerFlags, ...extraFlags]);
    await this.#untilReady(
      'kube-apiserver',
      async () =>
        (await this.api.get('/api/v1/namespaces/default')) &&
        (await this.api.send('GET', '/readyz')).status === 200,
    );
  }

  get apiServer() {
    return this.#children.get('kube-apiserver');
  }

  async stop() {
    for (const client of this.#clients) client.close();
    await Promise.all([...this.#children.values()].map((child) => child.end()));
  }

  /** Runs a line in bash, with the sandbox's kubectl, helm (4), helm3 and agones-guard. */
  sh(line, options) {
    return run('bash', ...this.#shell(line, options));
  }

  must(line, options) {
    return must('bash', ...this.#shell(line, options));
  }

  apply(objects, flags = '') {
    return this.must(`kubectl apply ${flags} -f -`, { input: asList(objects) });
  }

  client(token, headers = {}, maxSockets = undefined) {
    const client = apiClient(
      this.server,
      this.authority.cert,
      { authorization: `Bearer ${token}`, ...headers },
      maxSockets,
    );
    this.#clients.push(client);
    return client;
  }

  async tokenFor(namespace, account) {
    const url = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
    const { body } = await this.api.send('POST', url, { spec: { expirationSeconds: 7 * 86_400 } });
    if (!body.status.token) throw new Error(body.message);
    return body.status.token;
  }

  issue(hosts, now = new Date(), usage = undefined) {
    return issueLeaf(this.authority, hosts, now, 30, usage);
  }

  get caBundle() {
    return Buffer.from(this.authority.cert).toString('base64');
  }

  write(name, content) {
    const file = path.join(this.folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    return file;
  }

  writeKubeconfig(name, user, server = this.server) {
    return this.write(`${name}.kubeconfig`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'sandbox',
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: name } }],
      clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': this.caBundle } }],
      users: [{ name, user }],
    });
  }

  logOf(program) {
    return readFileSync(path.join(this.folder, `${program}.log`), 'utf8');
  }

  #shell(line, { env, ...options } = {}) {
    return [
      ['--norc', '-o', 'pipefail', '-c', line],
      { cwd: this.folder, env: { ...this.env, ...env }, ...options },
    ];
  }

  async #linkPrograms() {
    const cli = path.join(ROOT, 'dist', 'cli.js');
    const programs = {
      ...(await provide(CATALOGUE.kubernetes)),
      ...(await provide(CATALOGUE.etcd)),
      ...(await provide(CATALOGUE.helm4)),
      helm3: (await provide(CATALOGUE.helm3)).helm,
      'agones-guard': cli,
    };
    mkdirSync(path.join(this.folder, 'bin'));
    for (const [name, target] of Object.entries(programs))
      symlinkSync(target, path.join(this.folder, 'bin', name));
  }

  #launch(program, args) {
    const log = openSync(path.join(this.folder, `${program}.log`), 'a');
    const child = start(path.join(this.folder, 'bin', program), args, {
      stdio: ['ignore', log, log],
      env: { ...cleanEnv, GOGC: this.goGc },
    });
    this.#children.set(program, child);
  }

  /** Fails at once, with its log, if any of the programs has ended. */
  async #untilReady(program, isReady) {
    const ended = () => [...this.#children].find(([, child]) => !child.running());
    await eventually(`${program} is ready`, () => ended() ?? isReady());
    const [name, child] = ended() ?? [];
    if (name) throw new Error(`${name} ended with ${await child.exited}:\n${this.logOf(name).slice(-4000)}`);
  }
}

export const asList = (objects) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [objects].flat() });

/** No pod runs, so a Service reaches a local process by its name. The reference then carries the port. */
export const LOCAL_SERVICE = { type: 'ExternalName', externalName: 'localhost' };
