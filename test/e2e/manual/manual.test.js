// Runs the commands in the manual that need no container engine, and compiles its example.
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import ts from 'typescript';
import { CONFIGURATION, DEPLOYMENT } from '../../sandbox/guard.js';
import { startSandbox } from '../../sandbox/index.js';
import { eventually, ROOT } from '../../sandbox/processes.js';
import { blocksIn } from '../../support/manual.js';

const MATCH_BINDING =
  '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/agones-guard-matches';

const { plane, api } = await startSandbox(t);
const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const link = (name) => symlinkSync(path.join(ROOT, name), path.join(plane.folder, name));
const run = (block) => plane.must(`set -e; ${block}`, { env: { IMAGE: 'mine/guard' } });

/** Helm waits for the guard's new pods, and no Deployment controller runs here. */
async function upgrade(t, block) {
  const before = (await api.get(DEPLOYMENT)).metadata.generation;
  const running = run(block);
  const { metadata, spec } = await eventually('the Deployment changes', async () => {
    const deployment = await api.get(DEPLOYMENT);
    return deployment.metadata.generation > before && deployment;
  });
  t.equal(await Promise.race([running, sleep(2000, 'waiting')]), 'waiting', 'it waits for the new pods');
  const { replicas } = spec;
  await api.patch(`${DEPLOYMENT}/status`, {
    status: {
      observedGeneration: metadata.generation,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: replicas,
      availableReplicas: replicas,
      conditions: [
        { type: 'Available', status: 'True' },
        { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
      ],
    },
  });
  await running;
}

t.test('docs/install.md', async (t) => {
  link('manifests');
  const image = `mine/guard:${JSON.parse(read('package.json')).version}`;
  const container = async () => (await api.get(DEPLOYMENT)).spec.template.spec.containers[0];
  const [
    build,
    withHelm,
    render,
    policyOff,
    logs,
    warn,
    enforce,
    save,
    again,
    uninstall,
    deleteYaml,
    ...rest
  ] = blocksIn('docs/install.md');
  t.same(rest, []);
  t.same(build.replaceAll('$IMAGE', 'mine/guard').match(/(?<=")\S+(?=")/g), [image, image]);

  /** What the API server refuses by itself must exist only in `enforce`. */
  async function isIn(mode) {
    t.has(await container(), { image, args: ['serve', `--mode=${mode}`] });
    const { webhooks } = await api.get(CONFIGURATION);
    const failsClosed = webhooks.some(({ failurePolicy }) => failurePolicy === 'Fail');
    t.same([failsClosed, Boolean(await api.get(MATCH_BINDING))], Array(2).fill(mode === 'enforce'), mode);
  }

  await run(withHelm);
  await isIn('dry-run');
  await upgrade(t, warn);
  await isIn('warn');
  await run(`${save}\n${again}`);
  await isIn('warn');
  await upgrade(t, enforce);
  await isIn('enforce');
  t.match(await plane.sh(logs), { code: 2, stderr: /^No resources found[^]*no verdict/ }, 'no pod runs here');
  await run(blocksIn('docs/monitoring.md')[0]);
  await run(uninstall);
  t.same([await api.get(CONFIGURATION), await api.get(MATCH_BINDING)], [undefined, undefined]);

  await run(render);
  await isIn('dry-run');
  await run(deleteYaml);
  t.notOk(await api.get(CONFIGURATION));

  await run(blocksIn('README.md').find((block) => block.startsWith('helm install')));
  await isIn('enforce');
  await run('helm uninstall agones-guard --namespace agones-guard');

  await run(render.replace('mode=dry-run', 'mode=enforce'));
  await isIn('enforce');
  await run(`${render}\n${policyOff}`);
  await isIn('dry-run');
});

t.test('the action in docs/contributing/extending.md compiles', async (t) => {
  const [operation, stage, execution] = read('docs/contributing/extending.md').match(
    /(?<=```ts\n)[^]*?(?=```)/g,
  );
  for (const name of ['src', 'package.json'])
    cpSync(path.join(ROOT, name), path.join(plane.folder, name), { recursive: true });
  link('node_modules');
  const insert = (file, before, code, imports = {}) => {
    const header = Object.entries(imports).map(
      ([name, from]) => `import { ${name} } from '../${from}.js';\n`,
    );
    t.match(read(file), before);
    plane.write(file, header.join('') + read(file).replace(before, () => code + before));
  };
  const annotate = 'plan/kubectl/commands';
  insert('src/plan/actions/action.ts', "| { type: 'delete-objects'", operation);
  insert('src/plan/namespace.ts', '...gamesPlan(', stage, { annotate, rightsTo: 'plan/actions/action' });
  insert('src/teardown/carry-out.ts', "case 'drain-games':", execution, {
    annotate,
    one: 'plan/kubectl/target',
    namespaces: 'kubernetes/kinds/namespaces',
  });
  // Checking only these two files takes a fraction of a whole build.
  const changed = ['teardown/carry-out.ts', 'plan/namespace.ts'].map((file) =>
    path.join(plane.folder, 'src', file),
  );
  const { options } = ts.convertCompilerOptionsFromJson(
    JSON.parse(read('tsconfig.json')).compilerOptions,
    plane.folder,
  );
  const program = ts.createProgram(changed, options);
  const errors = changed.flatMap((file) => [
    ...program.getSyntacticDiagnostics(program.getSourceFile(file)),
    ...program.getSemanticDiagnostics(program.getSourceFile(file)),
  ]);
  t.same(
    errors.map(({ messageText }) => messageText),
    [],
  );
});
