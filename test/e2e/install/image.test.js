// The Dockerfile gives a small image that does the main job when it is started as the chart starts it.
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { DEPLOYMENT } from '../../sandbox/guard.js';
import { buildImage, whyNoBuildah } from '../../sandbox/programs/image.js';
import { startSandbox } from '../../sandbox/index.js';
import { run, scratchFolder } from '../../sandbox/processes.js';
import { denied } from '../../support/cluster.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

t.test('the image', { skip: await whyNoBuildah() }, async (t) => {
  const image = await buildImage();
  t.ok(image.addedBytes < 40e6, `adds ${(image.addedBytes / 1e6).toFixed(1)} MB to its base`);
  t.same(
    ['typescript', 'tap', 'fastify'].filter((name) =>
      existsSync(path.join(image.root, 'app/node_modules', name)),
    ),
    ['fastify'],
  );

  const { plane, api, agones, guard } = await startSandbox(t);
  await agones.install();
  await guard.install({ replicas: 0 });
  agones.idle = true;

  const { runAsUser, runAsGroup } = (await api.get(DEPLOYMENT)).spec.template.spec.securityContext;
  t.equal(image.config.User, `${runAsUser}:${runAsGroup}`);

  const account = scratchFolder();
  chmodSync(account, 0o755);
  const mounted = (name, text) => {
    writeFileSync(path.join(account, name), text);
    chmodSync(path.join(account, name), 0o644);
    return path.join(SERVICE_ACCOUNT, name);
  };
  mounted('token', readFileSync(guard.tokenFile));
  mounted('ca.crt', plane.authority.cert);
  const { hostname, port } = new URL(plane.server);
  const pod = [
    '--cap-drop=all',
    `--volume=${account}:${SERVICE_ACCOUNT}:ro`,
    `--env=KUBERNETES_SERVICE_HOST=${hostname}`,
    `--env=KUBERNETES_SERVICE_PORT=${port}`,
  ];
  const inImage = (entry, flags = []) => {
    const [program, ...args] = image.command([...pod, ...flags], entry);
    return run(program, args);
  };

  await t.test('denies as a pod, whose user can write nowhere', async (t) => {
    // buildah has no read-only root, but a user who may write to no file is held to the same.
    const writable = 'find / -xdev -writable -prune -print -o ! -executable -prune'.split(' ');
    t.match(await inImage(writable), { code: 0, stdout: /^$/ });
    t.match((await inImage(writable, ['--user=0'])).stdout, /^\/app$/m, 'unlike root');
    await guard.restart({ command: image.command(pod), args: ['--kubeconfig='] });
    t.match(await denied(plane, 'kubectl delete namespace agones-system'), 'Uninstall Agones');
  });

  await t.test('has kept what each library needs to load', async (t) => {
    // @exodus/bytes has no main module. The next test loads the part that reads a kubeconfig.
    const script =
      "for (const name in require('./package.json').dependencies) if (name !== '@exodus/bytes') import(name)";
    t.match(await inImage(['node', '--eval', script]), { code: 0 });
  });

  await t.test('runs the CLI with a kubeconfig that needs client-node', async (t) => {
    const kubeconfig = readFileSync(plane.writeKubeconfig('image', { token: plane.token }), 'utf8');
    const named = kubeconfig.replace('"server":', '"tls-server-name":"localhost","server":');
    t.not(named, kubeconfig);
    t.match(
      await inImage([
        ...image.config.Entrypoint,
        'plan',
        'agones-system',
        `--kubeconfig=${mounted('kubeconfig', named)}`,
      ]),
      {
        code: 1,
        stdout: /Uninstall Agones/,
      },
    );
  });
});
