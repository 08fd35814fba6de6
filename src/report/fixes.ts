// The fix for each logged denial. A log can hold any text, so a name is validated before it goes into a command.
import { HOOK_ACCOUNT } from '../agones/install/parts.js';
import { isPodAutoscaler } from '../agones/replica-writers.js';
import { WHEN_IDLE } from '../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION, KEEP_REPLICAS } from '../names.js';
import { say, type Step } from '../output/message.js';
import { keepStep } from '../plan/autoscalers/writer-fixes.js';
import type { LoggedVerdict } from './line.js';

const LOGGED_OBJECT = /^\w+\/(?:([a-z0-9][a-z0-9-]{0,62})\/)?([a-z0-9][a-z0-9.-]{0,252})$/;
const ACCOUNT = /^system:serviceaccount:[a-z0-9-]{1,63}:[a-z0-9.-]{1,253}$/;
const REMOVE_GAMES = 'Remove the games first, with `agones-guard teardown`.';

const WORLD_CODES = ['hosts-world', 'holds-world', 'second-game'];

const FIX_BY_KIND = new Map(
  Object.entries({
    Fleet: `It is locked. If the deletion is meant, first remove its annotation ${ALLOW_DELETION}.`,
    GameServerSet: 'Scale it to 0, or delete its Fleet. Either lets its matches finish.',
    GameServer: 'Let its match end first.',
    Pod: 'Let its match end first.',
    Node: 'Drain the node first, which waits for its matches.',
    ServiceAccount: 'Drain the Fleets that use it first.',
    RoleBinding: 'Drain the Fleets that use it first.',
  }),
);

/** The hook of `helm uninstall` deletes every match, so it is never offered an exemption. */
const isHook = (user: string): boolean => user.endsWith(`:${HOOK_ACCOUNT}`);

/** A ServiceAccount that deletes a match, as a backend does to end one. */
export const mayBeBackend = ({ user, kind }: LoggedVerdict): boolean =>
  ['GameServer', 'Pod'].includes(kind) && ACCOUNT.test(user) && !isHook(user);

export const exemptStep = (users: string[]): Step =>
  say(
    "If a backend ends its matches this way, exempt it. Add it to the guard's chart value, or use --exempt-user:",
    `  exemptUsers: ${JSON.stringify(users)}`,
    'Leave out the account of a pipeline or a deploy tool, which could then end matches by mistake.',
  );

export function fixFor({ rule, code, user, kind, object, writer }: LoggedVerdict): Step {
  const [, namespace, name] = LOGGED_OBJECT.exec(object) ?? [];
  if (rule === 'fleet') {
    if (writer === 'by-hand') return say('Change the autoscaler instead. The denial gives the commands.');
    if (isPodAutoscaler(user)) return say('Remove the HorizontalPodAutoscaler, or the FleetAutoscaler.');
    return name && namespace
      ? keepStep({ name, namespace }, writer)
      : say(`Set the annotation ${KEEP_REPLICAS}=true on its Fleets.`);
  }
  if (rule === 'namespace' && name) {
    const teardown = `Run \`agones-guard teardown ${name}\` instead`;
    if (code === 'holds-games') return say(`${teardown}, or set ${ALLOW_DELETION}=${WHEN_IDLE} on it.`);
    return code === 'hosts-agones'
      ? say(`Agones runs there. ${teardown}, which takes its games offline and then removes Agones.`)
      : say(`${teardown}.`);
  }
  if (rule === 'namespace' || rule === 'uninstall' || isHook(user)) return say(REMOVE_GAMES);
  if (WORLD_CODES.includes(code))
    return say('A saved world was being played. Scale its game to 0, and wait for its match to end first.');
  const known = ['match', 'drain', 'pod'].includes(rule) && FIX_BY_KIND.get(kind);
  return say(known || 'This rule is of a later release. Its denial gives the fix.');
}
