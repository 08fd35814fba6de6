#!/usr/bin/env node
// Parses arguments. A command's code loads only when it runs, which keeps --help quick.
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { MODES } from './webhook/admission/modes.js';
import type { ReportSettings } from './commands/connect.js';
import type { DoctorSettings } from './commands/doctor.js';
import type { MonitorSettings } from './commands/monitor.js';
import type { ServeSettings } from './commands/serve.js';
import type { TeardownSettings } from './commands/teardown.js';
import type { WaitSettings } from './commands/wait.js';
import { messageOf } from './errors.js';
import { EXIT, GUARD } from './names.js';
import { printable } from './output/text.js';
import { RULES } from './rules/index.js';

// Where no memory limit holds it back, V8 would let over 100 MiB of garbage pile up before it collects any.
setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30');

const { version } = createRequire(import.meta.url)('../package.json') as { version: string };

const printError = (message: string): void => {
  process.stderr.write(`${GUARD}: ${printable(message.trim().replace(/\s*\n\s*/g, ' '))}\n`);
};

const upTo = (limit: number) => (text: string) => {
  if (!/^\d+$/.test(text) || Number(text) > limit)
    throw new InvalidArgumentError(`Expected a whole number from 0 to ${limit}.`);
  return Number(text);
};

function namespaceName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('A namespace name has at most 63 lower-case letters, digits and dashes.');
}

function fleetName(text: string): string {
  if (/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError(
    "A Fleet's name has at most 63 lower-case letters, digits, dashes and dots.",
  );
}

/** Parses a duration such as 1h30m into milliseconds. */
function duration(text: string): number {
  const [whole, hours = 0, minutes = 0, seconds = 0] =
    /^(?:0|(?:(\d{1,2})h)?(?:(\d{1,4})m)?(?:(\d{1,5})s)?)$/.exec(text) ?? [];
  if (!whole) throw new InvalidArgumentError('Expected a duration such as 90s, 30m or 1h30m.');
  return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
}

const clusterOptions = (): Option[] => [
  new Option(
    '--kubeconfig <file>',
    'kubeconfig to use (default: KUBECONFIG, ~/.kube/config, then in-cluster)',
  ),
  new Option('--context <name>', 'kubeconfig context to use'),
];

/** A flag that takes true or false. With a plain flag, even "false" in its environment variable would turn it on. */
const booleanOption = (name: string, help: string): Option =>
  new Option(`${name} [value]`, help)
    .preset('true')
    .default(false)
    .argParser((text) => {
      if (text === 'true' || text === 'false') return text === 'true';
      throw new InvalidArgumentError('Allowed choices are true, false.');
    });

const serveOptions = [
  new Option('--mode <mode>', 'deny, allow with a warning, or allow and only log')
    .choices(MODES)
    .default('enforce'),
  ...RULES.map(({ name, covers }) =>
    new Option(`--${name}-mode <mode>`, `the mode for ${covers} (default: --mode)`).choices(MODES),
  ),
  booleanOption('--keep-replicas', "keep the autoscaler's count on every Fleet that has not opted out"),
  booleanOption('--strict', "refuse a namespace's deletion that could not be checked"),
  new Option(
    '--exempt-user <name>',
    'a user who may delete matches and what they run on; may begin or end in * (repeatable)',
  ).argParser((name, earlier: string[] | undefined) => [...(earlier ?? []), name]),
  new Option('--host <address>', 'address to listen on (default: all interfaces)'),
  new Option('--port <port>', 'HTTPS port for /validate and /mutate').argParser(upTo(65535)).default(10250),
  new Option('--ops-port <port>', 'HTTP port for /healthz, /readyz and /metrics')
    .argParser(upTo(65535))
    .default(8080),
  new Option('--tls-cert-file <file>', 'certificate to serve (default: the guard issues its own)'),
  new Option('--tls-key-file <file>', 'private key of that certificate'),
  new Option('--client-ca-file <file>', 'accept only callers with a certificate from this CA'),
  new Option('--own-namespace <name>', "namespace of the guard's Service and Secret")
    .argParser(namespaceName)
    .default(GUARD),
  new Option('--agones-namespace <name>', 'namespace whose deletion is refused if it cannot be checked')
    .argParser(namespaceName)
    .default('agones-system'),
  new Option('--shutdown-delay <seconds>', 'how long to keep answering after SIGTERM')
    .argParser(upTo(3600))
    .default(5),
  new Option('--log-level <level>', 'what to log; warn leaves out allowed requests')
    .choices(['info', 'warn', 'error'])
    .default('info'),
  ...clusterOptions(),
].map((option) => option.env(`AGONES_GUARD_${option.name().toUpperCase().replaceAll('-', '_')}`));

const program = new Command(GUARD)
  .description('Stops deletions that end Agones matches, and writes that fight a FleetAutoscaler.')
  .version(version)
  .configureOutput({ outputError: (message) => printError(message.replace(/^error: /, '')) })
  .exitOverride();

function command(usage: string, description: string, options: Option[]): Command {
  return options.reduce(
    (added, option) => added.addOption(option),
    program.command(usage).description(description),
  );
}

command('serve', 'run the admission webhook', serveOptions).action(async (settings: ServeSettings) => {
  const { serve } = await import('./commands/serve.js');
  await serve(settings);
});

const outputOption = (): Option =>
  new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json']).default('text');

const reportOptions = (): Option[] => [outputOption(), ...clusterOptions()];

command('plan', 'print the verdict and the steps that deleting a namespace would get', reportOptions())
  .argument('<namespace>', 'the namespace to be deleted', namespaceName)
  .action(async (namespace: string, settings: ReportSettings) => {
    const { plan } = await import('./commands/plan.js');
    process.exitCode = await plan(namespace, settings);
  });

command('doctor', 'find out why players get no server, or what is stuck', [
  new Option('-n, --namespace <name>', "look only at this namespace's games").argParser(namespaceName),
  new Option('--fleet <name>', 'look only at this Fleet').argParser(fleetName),
  ...reportOptions(),
]).action(async (settings: DoctorSettings) => {
  const { doctor } = await import('./commands/doctor.js');
  process.exitCode = await doctor(settings);
});

command('wait', "after a deploy, wait until a Fleet's current template has Ready servers", [
  new Option('-n, --namespace <name>', "the Fleet's namespace (default: the context's)").argParser(
    namespaceName,
  ),
  new Option('--timeout <duration>', 'how long to wait').argParser(duration).default(duration('5m'), '5m'),
  ...reportOptions(),
])
  .argument('<fleet>', "the Fleet's name", fleetName)
  .action(async (fleet: string, settings: WaitSettings) => {
    const { wait } = await import('./commands/wait.js');
    process.exitCode = await wait(fleet, settings);
  });

command(
  'monitor',
  "serve metrics on which Fleets give players a server, and on doctor's findings",
  serveOptions.filter((option) => ['host', 'ops-port', 'kubeconfig', 'context'].includes(option.name())),
).action(async (settings: MonitorSettings) => {
  const { monitor } = await import('./commands/monitor.js');
  await monitor(settings);
});

command('teardown', 'remove a Fleet, a namespace or Agones, and end no match', [
  new Option('--fleet <name>', 'retire only this Fleet').argParser(fleetName),
  new Option('--keep-namespace', 'remove the games and Agones, and leave the namespace and all else in it'),
  new Option('-y, --yes', 'do not ask'),
  new Option('--timeout <duration>', 'how long to wait for matches to end')
    .argParser(duration)
    .default(duration('30m'), '30m'),
  new Option('--end-matches', 'end the matches that are left at the timeout'),
  new Option('--ignore-gitops', 'go on although Flux, Argo CD or an operator may put back what is removed'),
  ...reportOptions(),
])
  .argument('<namespace>', "the namespace to remove, or the Fleet's", namespaceName)
  .action(async (namespace: string, settings: TeardownSettings) => {
    const { teardown } = await import('./commands/teardown.js');
    process.exitCode = await teardown(namespace, settings);
  });

command('report', "sum up the guard's log, and say whether enforcing is safe", [outputOption()])
  .argument('[file...]', 'the logs (default: standard input)')
  .action(async (files: string[], { output }: Pick<ReportSettings, 'output'>) => {
    const { report } = await import('./commands/report.js');
    process.exitCode = await report(files, output);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) printError(messageOf(error));
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.couldNotRun;
}
// Watches and abandoned reads would keep the process alive, so exit once the output has been written.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
