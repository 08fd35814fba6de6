// The acceptance run, for a scratch cluster that has Agones and the guard. docs/contributing/testing.md describes it.
// It exits with 0 if all went well, 1 if a stage failed, and 2 if it changed nothing because it could not start.
import { connect } from './cluster.js';
import { checkCluster, readArguments } from './refusals.js';
import { Scenario } from './scenario.js';

const interrupt = new AbortController();
let cluster;

function fail(code, message) {
  console.error(message);
  process.exitCode = code;
}

async function prepare() {
  // npm runs a script in the project's root, whatever folder the user is in.
  const { kubeconfig, image } = readArguments(process.argv.slice(2), process.env.INIT_CWD ?? '.');
  cluster = await connect(kubeconfig);
  return new Scenario(cluster, {
    image,
    agonesNamespace: await checkCluster(cluster.api),
    signal: interrupt.signal,
  });
}

async function play(scenario) {
  for (const [name, stage] of Object.entries(scenario.stages)) {
    interrupt.signal.throwIfAborted();
    console.log(`${name}...`);
    const start = Date.now();
    const seen = await stage();
    console.log(`  ok, in ${Math.round((Date.now() - start) / 1000)} s: ${seen}`);
  }
}

const scenario = await prepare().catch(({ message }) => fail(2, `${message.trim()}\nNothing was changed.`));
if (scenario) {
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort(new Error('interrupted')));
  console.log(`Playing in the cluster of context ${cluster.context}.`);
  await play(scenario).catch(({ message }) => fail(1, `  failed: ${message}\nCleaning up...`));
  await scenario.cleanUp().catch(({ message }) => fail(1, `Could not clean up: ${message}`));
  console.log(process.exitCode ? 'The acceptance run failed.' : 'The acceptance run passed.');
}
await cluster?.close();
// After a failure, a kubectl drain may still be retrying. It ends with this process.
process.exit();
