// Putting an install of Agones back.
import { HOOK_JOB_SUFFIX, isAliased, type Rendering } from '../agones/install/parts.js';
import { RESOURCES } from '../kubernetes/client/resources.js';
import { placeOf } from '../kubernetes/deploy-tools/gitops.js';
import {
  describeOwner,
  type Deployer,
  type GitOpsOwner,
  type HelmRelease,
} from '../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace, kubectl, pipe } from '../output/command.js';
import { say, type Step } from '../output/message.js';
import { remove } from './kubectl/commands.js';
import { named } from './kubectl/target.js';

/** `helm template` renders the chart's pre-delete hook too, whose Job deletes every game once it is applied. */
export const NO_HOOKS = 'A rendered chart needs --no-hooks, or applying it ends every match.';

/** Renders only the template with the webhooks and their Secret, since the rest would replace the allocator's certificates. */
export function renderCertificate(namespace: string, rendering?: Rendering): Step {
  if (!rendering || isAliased(rendering)) {
    return say(
      "Render Agones's chart again, which issues a new certificate, and apply it. Use the release name, namespace,",
      `version and values that you installed it with. ${NO_HOOKS}`,
    );
  }
  return {
    text: [
      "Render the webhooks of Agones's chart again, which issues a new certificate. The chart is in the",
      `repository https://agones.dev/chart/stable. ${NO_HOOKS}`,
      'Add any values that you installed it with, since the rest go back to their defaults:',
    ],
    commands: [],
    drafts: [
      pipe(
        helm(
          ...['template', rendering.release, 'agones/agones', '--version', rendering.version],
          ...[...inNamespace(namespace), '--no-hooks', '--show-only', 'templates/extensions.yaml'],
        ),
        kubectl('apply', '--server-side', '--force-conflicts', '-f', '-'),
      ),
    ],
  };
}

/** Three of Agones's CRDs are too large for a client-side apply, and those of 1.60 also fail a server-side one. */
const REPLACE_CRDS = "If the sync fails on Agones's CRDs, add Replace=true to the Application's syncOptions.";

/** Completes the sentence `lead` with `rollback`. A denial cannot read the revision, and prints `helm history`. */
export function rollBack(lead: string, { name, namespace, flux }: HelmRelease, rollback?: Step): Step {
  if (rollback)
    return { ...rollback, text: [`${lead} ${rollback.text[0] ?? ''}`, ...rollback.text.slice(1)] };
  return {
    text: [
      `${lead} run \`helm rollback\` to the last good revision that this lists (\`agones-guard doctor\` names it):`,
    ],
    commands: [helm('history', name, ...inNamespace((flux && placeOf(flux).namespace) ?? namespace))],
  };
}

/** How to bring back the parts of an install that have been deleted. */
export function reapply({ release, owner }: Deployer, lead: string, rollback?: Step): Step {
  // Without --force, Flux does nothing about a release that Helm records as deployed.
  const how = owner?.kind === 'Flux HelmRelease' ? ', with `flux reconcile helmrelease --force`' : '';
  const crds = owner?.kind === 'Argo CD Application' ? ` ${REPLACE_CRDS}` : '';
  if (owner) return say(`${lead} have ${describeOwner(owner)} sync again${how}.${crds}`);
  if (release) return rollBack(lead, release, rollback);
  return say(
    `${lead} run \`kubectl apply --server-side -f\` on the install.yaml that you installed from.`,
    NO_HOOKS,
  );
}

/** For when Helm has no record to roll back to, as after the deletion of the release's namespace. */
export function installAgain(deployer: Deployer, rendering?: Rendering): Step {
  const { release, owner } = deployer;
  if (!release || owner) return reapply(deployer, 'To restore it,');
  const version = rendering ? ['--version', rendering.version] : [];
  return {
    text: [
      `Helm has no record of release ${release.name}. Install it again under that name, and add your values:`,
    ],
    commands: [],
    drafts: [helm('install', release.name, 'agones/agones', ...version, ...inNamespace(release.namespace))],
    after: [
      'If Agones was a subchart, give your own chart and version instead.',
      'With Helm 4, also add --server-side=false. The release takes over the CRDs, and running matches go on.',
    ],
  };
}

/** How to call off an uninstall that a deploy tool has begun, and would go on with. */
export function callOff(
  owner: GitOpsOwner,
  release: HelmRelease | undefined,
  lead: string,
  rollback?: Step,
): Step {
  const who = describeOwner(owner);
  // Argo CD 3.3 and later create the hook's objects in any order, so its Job may exist although the hook was denied.
  if (owner.kind === 'Argo CD Application') {
    const sync = `put Agones back in Git, and sync ${who}.`;
    const ifDeleted = `If that Application is being deleted, first remove its finalizers, which keeps its resources, and create it again. ${REPLACE_CRDS}`;
    if (!release) return say(`${lead} ${sync}`, ifDeleted);
    return {
      text: [`${lead} delete the hook's Job, which may be waiting to delete every game:`],
      commands: remove(named(RESOURCES.jobs, [{ name: release.name + HOOK_JOB_SUFFIX }], release.namespace)),
      after: [`Then ${sync}`, ifDeleted],
    };
  }
  if (owner.kind === 'Flux Kustomization' || !release)
    return say(`${lead} put Agones back in Git, and have ${who} reconcile.`);
  const { text, commands, after = [] } = rollBack('Then', { ...release, flux: owner }, rollback);
  return {
    text: [
      `${lead} suspend ${who} and the Kustomization that applies it, which ends Flux's uninstall.`,
      ...text,
    ],
    commands,
    after: [...after, 'Then put the HelmRelease back in Git, and resume both.'],
  };
}
