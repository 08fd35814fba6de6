// The guard answers, but its chart does not fit its program, or this cluster's Agones.
import { qualified } from '../cluster/call.js';
import type { Kind } from '../cluster/kind.js';
import { GUARD } from '../names.js';
import { kubectl, type Command } from '../output/command.js';
import { say } from '../output/message.js';
import { fitted } from '../output/text.js';
import { reapply } from '../plan/reinstall.js';
import { RULES } from '../rules/index.js';
import type { Rule } from '../rules/rule.js';
import { guardConfigurations, guardMutations, type GuardConfiguration } from '../self/configuration.js';
import { backendOf } from './backend.js';
import type { Diagnosis, DoctorRun, Found } from './diagnosis.js';
import { answerOf, guardOf, type InstalledGuard } from './guard.js';

export const guardMisconfigured: Diagnosis = {
  id: 'guard-misconfigured',
  async find(run) {
    const guard = await guardOf(run);
    if (!guard) return [];
    const mutating = await run.get(guardMutations, GUARD);
    const [account, lacking] = await Promise.all([
      wrongAccount(run, guard.configuration, mutating),
      lackingParts(run, guard, mutating),
    ]);
    return [...account, ...lacking];
  },
};

const object = `ValidatingWebhookConfiguration/${GUARD}`;

async function wrongAccount(
  run: DoctorRun,
  validating: GuardConfiguration,
  mutating?: GuardConfiguration,
): Promise<Found[]> {
  const skipped = validating.webhooks
    .flatMap(({ conditions }) => conditions)
    .find(({ name }) => name === 'not-the-controller');
  const [, expected] = /'(system:serviceaccount:[^']+)'/.exec(skipped?.expression ?? '') ?? [];
  const installs = await run.controllers();
  const actual = (installs.find(({ available }) => available) ?? installs[0])?.account;
  if (!expected || !actual || installs.some(({ account }) => account === expected)) return [];

  const repoint = ({ resource }: Kind<unknown>, configuration?: GuardConfiguration): Command[] => {
    const webhooks = configuration?.webhooks.flatMap(({ name, conditions }) => {
      const stale = conditions.filter(({ expression }) => expression.includes(`'${expected}'`));
      const matchConditions = stale.map((each) => ({
        name: each.name,
        expression: each.expression.replaceAll(`'${expected}'`, `'${actual}'`),
      }));
      return stale.length > 0 ? [{ name, matchConditions }] : [];
    });
    // A strategic patch, which merges these lists by name.
    return webhooks?.length
      ? [kubectl('patch', resource.alias ?? '', GUARD, '-p', JSON.stringify({ webhooks }))]
      : [];
  };
  const [, , namespace = '', name = ''] = actual.split(':');
  return [
    {
      severity: 'warning',
      object,
      cause: `It skips the writes of ${expected}, but Agones's controller runs as ${actual}. So the autoscaler's writes wait for the guard.`,
      steps: [
        {
          text: ['Fix it now:'],
          commands: [...repoint(guardConfigurations, validating), ...repoint(guardMutations, mutating)],
        },
        say(
          `To fix it for good, set controllerAccount.namespace=${namespace} and controllerAccount.name=${name} in the guard's values.`,
        ),
      ],
    },
  ];
}

async function lackingParts(
  run: DoctorRun,
  guard: InstalledGuard,
  mutating?: GuardConfiguration,
): Promise<Found[]> {
  const { configuration, webhook } = guard;
  const { settings } = webhook ? await answerOf(run, guard) : { settings: { namespace: '' } };
  const rules = RULES.filter(({ name }) => settings && name in settings);
  const present = [...configuration.webhooks, ...(mutating?.webhooks ?? [])].map(({ name }) => name);
  const webhooks = rules.flatMap((rule) => rule.webhooks);
  const [deployment] = webhook?.service ? (await backendOf(run, webhook.service)).deployments : [];
  const lacks = [
    ...webhooks.filter((name) => !present.includes(name)).map((name) => `the webhook ${name}`),
    ...(deployment ? await missingPermissions(run, deployment.account, rules) : []),
  ];
  if (lacks.length === 0) return [];
  const older =
    "If the guard's program is newer than its chart or install.yaml, upgrade that, with your values.";
  const steps = [say(older), reapply(configuration, 'If it was changed by hand,', false)];
  return [
    {
      severity: 'warning',
      object,
      cause: `The guard lacks ${fitted(lacks, 400)}, so it does not protect all that it should.`,
      steps,
    },
  ];
}

/** None where it may read nothing at all, which is for `guard-inactive`. */
async function missingPermissions(run: DoctorRun, account: string, rules: Rule[]): Promise<string[]> {
  const needed = new Map(
    rules
      .flatMap(({ reads }) => permissionsFor(reads))
      .map(({ verb, kind: { resource, selectors } }) => {
        const name = /^metadata\.name=(.*)/.exec(selectors?.fieldSelector ?? '')?.[1];
        return [
          `the permission to ${verb} ${qualified(resource)}`,
          { verb, group: resource.group, resource: resource.plural, name },
        ];
      }),
  );
  const allowed = await Promise.all(
    [...needed.values()].map((permission) => run.probes.mayAccount(account, permission)),
  );
  return allowed.includes(true) ? [...needed.keys()].filter((_, index) => !allowed[index]) : [];
}

const permissionsFor = ({
  cached,
  listed,
  fetched,
}: Rule['reads']): { verb: string; kind: Kind<unknown> }[] => [
  ...[...cached, ...listed].map((kind) => ({ verb: 'list', kind })),
  ...cached.map((kind) => ({ verb: 'watch', kind })),
  ...fetched.map((kind) => ({ verb: 'get', kind })),
];
